"""Answering a person's request for their data without showing it to the admin who answers.

An admin could name an address or a key of their own, so the person's activity says which way was taken.
"""

import logging
from dataclasses import dataclass
from datetime import datetime

import pyrage
from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse
from pydantic import Field
from pyrage import x25519

from accounts import links, people
from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, Unauthenticated, or_not_found
from accounts.factors import has_second_factor
from accounts.inputs import Email, Input, Name
from accounts.locks import lock_handle, writing
from accounts.models import Person
from accounts.tokens import new_token
from memoryapp.activity import log as activity
from memoryapp.exports.export import Export, NewExport, export

logger = logging.getLogger(__name__)


class NewDownloadLink(Input):
    email: Email | None = Field(None, description="Where to send it. By default, the address that they sign in with.")


class EncryptedExport(Input):
    public_key: Name = Field(description="The person's age public key, which starts with age1.")


@dataclass(frozen=True)
class Sent:
    email: str
    expires_at: datetime


def can_send_email() -> bool:
    return bool(settings.EMAIL_BACKEND.endswith(("smtp.EmailBackend", "locmem.EmailBackend")))


def email_download_link(*, actor: Actor, handle: str, new: NewDownloadLink, now: datetime) -> Sent:
    person = _asked_about(actor, handle)
    address = new.email or person.email
    if not address:
        raise Invalid("email: They have no email here. Give the address that their request came from.", field="email")
    if Person.objects.filter(tenant_id=actor.tenant_id, email=address).exclude(id=person.id).exists():
        raise Invalid("email: This is someone else's address.", field="email")
    token = new_token()
    # First, so that no transaction waits for the mail server, and a failure leaves the earlier link working.
    _send(address, person, f"{settings.PUBLIC_URL}{reverse('download', args=[token])}")
    with writing():
        person = or_not_found(lock_handle(person.tenant_id, person.handle), "person")
        action = "export.emailed" if address == person.email else "export.emailed_elsewhere"
        activity.log(actor, action, activity.AllOf(person.id), now)
        return Sent(address, links.add_download_link(token=token, person=person, now=now))


def _send(address: str, person: Person, url: str) -> None:
    if not can_send_email():
        raise Conflict("This server sends no email until WELLKEPT_EMAIL_URL is set. Use an encrypted file instead.")
    facts = {"person": person, "url": url, "days": links.DOWNLOAD_LINK_LIFE.days}
    try:
        send_mail(
            "[Wellkept] The data that you asked for", render_to_string("exports/email.txt", facts), None, [address]
        )
    except OSError as error:
        logger.error("An email was not sent (%s). Check WELLKEPT_EMAIL_URL.", type(error).__name__)
        raise Conflict("The mail server did not take the email. Check the address, and WELLKEPT_EMAIL_URL.") from None


def linked_person(*, token: str, browser: str, signed_in: Actor | None, now: datetime) -> Person:
    """Return whose data a link downloads. A mailbox alone does not open what a second factor guards."""
    person = or_not_found(links.find_download_link(token=token, browser=browser, now=now).person, "link")
    is_themselves = signed_in is not None and signed_in.in_person and signed_in.person_id == person.id
    if person.is_active and has_second_factor(person) and not is_themselves:
        raise Unauthenticated("Your account has a second step, so sign in to it first.")
    return person


def download(*, token: str, browser: str, signed_in: Actor | None, request: NewExport, now: datetime) -> Export:
    with writing():
        person = linked_person(token=token, browser=browser, signed_in=signed_in, now=now)
        links.use_download_link(token=token, browser=browser, now=now)
        return _all_of(person, request, now)


def encrypted_export(*, actor: Actor, handle: str, request: EncryptedExport, now: datetime) -> Export:
    person = _asked_about(actor, handle)
    try:
        recipient = x25519.Recipient.from_str(request.public_key.strip())
    except pyrage.RecipientError:
        raise Invalid(
            "public_key: This is not an age public key, which starts with age1.", field="public_key"
        ) from None
    with writing():
        activity.log(actor, "export.encrypted", activity.AllOf(person.id), now)
        plain = _all_of(person, NewExport.model_validate({}), now)
    sealed = pyrage.encrypt(b"".join(plain.chunks), [recipient], armored=True)
    return Export(iter([sealed]), "text/plain", f"{plain.filename}.age")


def _asked_about(actor: Actor, handle: str) -> Person:
    person = people.get_person(actor, handle)
    actor.require_unlimited("hand over someone's data")
    return person


def _all_of(person: Person, request: NewExport, now: datetime) -> Export:
    everything = request.model_copy(update={"include": "all", "purpose": None})
    return export(actor=Actor.of(person, via="job"), request=everything, now=now)
