"""Notices: the contexts that became outdated. A notice has its context's id."""

from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.inputs import Input, Slug, Time
from accounts.locks import writing
from memoryapp.access.contexts import own_contexts
from memoryapp.access.records import within_purposes
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters
from memoryapp.models import Context
from memoryapp.recall.inputs import NoticeFilter


class Dismissal(Input):
    purpose: Slug | None = None
    until: Time | None = Field(None, description="Spare the notices that came after this time, such as unseen ones.")


def notices(actor: Actor) -> QuerySet[Context]:
    """Return a person's own notices. An app key that names nobody gets the tenant's, shared changes included."""
    if actor.via == "app" and actor.person is None:
        return Context.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id, outdated_at__isnull=False)
    actor.require_owner()
    return own_contexts(actor).filter(owner_told_at__isnull=False)


def list_notices(actor: Actor, filters: NoticeFilter) -> Page[Context]:
    found = notices(actor).filter(given_filters(**filters.model_dump(include={"purpose", "conversation", "dismissed"})))
    return paginate(found.select_related("owner"), filters, ("-outdated_at", "-id"))


def dismiss_notice(*, actor: Actor, notice_id: UUID) -> None:
    actor.require_owner()
    with writing():
        if not notices(actor).filter(id=notice_id).update(dismissed=True):
            raise NotFound("notice")


def dismiss_notices(*, actor: Actor, dismissal: Dismissal) -> int:
    """Dismiss all of the person's notices, and return how many were unread."""
    actor.require_owner()
    wanted = given_filters(purpose=dismissal.purpose, owner_told_at__lte=dismissal.until)
    with writing():
        return notices(actor).filter(wanted, dismissed=False).update(dismissed=True)
