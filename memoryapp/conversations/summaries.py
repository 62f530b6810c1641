"""A provider's compaction in a client's transcript. It is known by a keyed digest, and dated by its request."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from memoryapp.common.choices import Status
from memoryapp.llm.replies import at, kind, listed
from memoryapp.models import Fingerprint, Holding, Scope, SeenMessage, Withholding
from memoryapp.records.turns import Json
from memoryapp.scopes.guards import conversation_digest
from memoryapp.scopes.queries import ScopePair


def _digest(scope: Scope, block: Json) -> UUID:
    return conversation_digest(scope, "", ["compaction", block.get("content") or block.get("encrypted_content")])


def in_reply(reply: Any) -> list[Json]:
    return [block for block in listed(at(reply, "content")) if kind(block) == "compaction"]


def note(scope: Scope, block: Json, mended_at: datetime) -> None:
    """Remember that a summary was made from a transcript as it was mended at this time."""
    digest = _digest(scope, block)
    SeenMessage.objects.get_or_create(
        conversation=digest, ordinal=0, defaults={"scope": scope, "content": digest, "at": mended_at}
    )


def is_current(pair: ScopePair, block: Json) -> bool:
    """Tell whether nothing that it may retell has changed since it was made. One of unknown age may retell anything."""
    seen = SeenMessage.objects.filter(conversation=_digest(pair.own, block)) if pair.own else SeenMessage.objects.none()
    return not has_changed(pair, since=seen.values_list("at", flat=True).first())


def has_changed(pair: ScopePair, *, since: datetime | None) -> bool:
    """Tell whether anything of the person's was taken back, or a shared record that they were given was changed."""
    given = Holding.objects.filter(reader=pair.person, record__scope=pair.shared)
    changed = given.exclude(record__status=Status.ACTIVE, record__version=1)
    dated: list[tuple[QuerySet[Any], str]] = [
        (Fingerprint.objects.filter(scope=pair.own), "created_at"),
        (Withholding.objects.filter(record__scope=pair.own), "created_at"),
        (changed, "record__updated_at"),
    ]
    return any((rows.filter(**{f"{when}__gte": since}) if since else rows).exists() for rows, when in dated)
