"""What a receipt admits to: the copies that an erasure cannot, or does not yet, reach."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection
from django.utils.translation import gettext, gettext_noop

from memoryapp.common.sql import in_ids
from memoryapp.ledger.entries import Unreached
from memoryapp.models import Exchange, Hold, Receipt

Remainder = dict[str, Any]
HOLD, STORED = "hold", "stored responses"
BACKUPS = gettext_noop(
    "Backups made before the erasure finished hold the words until they are deleted. Wellkept keeps a ledger of"
    " erasures, with no words in it. Restoring a backup with that ledger erases them again."
)
# A receipt is stored in English. These two hold a detail, which `in_page_language` finds again.
HELD = gettext_noop("A hold keeps the words, out of everyone's sight, until it is lifted: %(detail)s")
SENT = gettext_noop("It was sent to a model provider (%(detail)s), which keeps what its own terms say.")


def remainder(store: str, why: str, ids: Iterable[UUID | str] = ()) -> Remainder:
    return {"store": store, "why": why, "ids": sorted(map(str, ids))}


HANDLE_IN_MESSAGES = remainder(
    "webhooks", gettext_noop("Their user name is kept, encrypted, until the application has been told of this erasure.")
)


def settle(receipt: Receipt, holds: Sequence[Hold], now: datetime) -> None:
    """Say which holds keep the erasure from finishing or, with none, that it has finished."""
    # A hold on someone else, whose summary of a shared record goes with it, is not the caller's to know of.
    named = [hold for hold in holds if hold.owner_id in (None, receipt.owner_id)]
    found = [remainder(HOLD, HELD % {"detail": hold.reason}, [hold.id]) for hold in named]
    if holds and not named:
        found.append(remainder(HOLD, gettext_noop("A hold keeps something that was drawn from it.")))
    receipt.remaining = [*found, *(each for each in receipt.remaining if each["store"] != HOLD)]
    receipt.finished_at = None if holds else now


def name_stored(receipt: Receipt, names: Collection[str]) -> None:
    """Say which responses are still stored at the provider."""
    why = gettext_noop(
        "OpenAI still stores these responses. Wellkept deletes those that its key can reach, and takes them off this"
        " list. Any that stay must be deleted by the application that sent them."
    )
    others = [each for each in receipt.remaining if each["store"] != STORED]
    receipt.remaining = [*others, remainder(STORED, why, names)] if names else others


def left_by(
    *, contexts: Collection[UUID], messages: Collection[UUID], shared: Collection[UUID], fingerprinted: bool
) -> Unreached:
    sent = Exchange.objects.filter(context_id__in=in_ids(contexts)).order_by("provider")
    return Unreached(
        messages=set(messages),
        shared=set(shared),
        providers=list(sent.values_list("provider", flat=True).distinct()),
        recalled=bool(contexts),
        fingerprinted=fingerprinted,
    )


def remaining(left: Unreached) -> list[Remainder]:
    found = []
    if left.messages:
        why = gettext_noop(
            "These say it too. They are kept, but no assistant is given those words again. You can erase them too."
        )
        found.append(remainder("messages", why, left.messages))
    if left.providers:
        why = SENT % {"detail": ", ".join(left.providers)}
        found.append(remainder("providers", why))
    if left.recalled:
        why = gettext_noop("Applications that recalled it may have kept it, or passed it to their model provider.")
        found.append(remainder("applications", why))
    if left.fingerprinted:
        why = gettext_noop(
            "A keyed digest stays, so that no model or import can bring the words back. They cannot be read from it."
        )
        found.append(remainder("fingerprints", why))
    if connection.vendor == "postgresql":
        why = gettext_noop(
            "PostgreSQL keeps dead rows until it vacuums them, and its write-ahead log (WAL) until it recycles that."
        )
        found.append(remainder("database", why))
    found.append(remainder("backups", BACKUPS))
    why = gettext_noop("Exports and other copies that were already downloaded are beyond Wellkept's reach.")
    found.append(remainder("exports", why))
    if left.shared:
        why = gettext_noop(
            "What they wrote into the shared memory belongs to the organisation. A reviewer can erase it."
        )
        found.append(remainder("shared memory", why, left.shared))
    return found


def in_page_language(why: str) -> str:
    """Translate a stored remainder's reason."""
    for sentence in (HELD, SENT):
        before, after = sentence.split("%(detail)s")
        if why.startswith(before) and why.endswith(after):
            return gettext(sentence) % {"detail": why.removeprefix(before).removesuffix(after)}
    return gettext(why)
