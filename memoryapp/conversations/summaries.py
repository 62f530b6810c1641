"""A provider's compaction in a client's transcript. It is known by a keyed digest, and dated by its request."""

from datetime import datetime
from typing import Any
from uuid import UUID

from memoryapp.llm.replies import at, kind, listed
from memoryapp.models import Fingerprint, Scope, SeenMessage, Withholding
from memoryapp.records.turns import Json
from memoryapp.scopes.guards import conversation_digest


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


def is_current(scope: Scope, block: Json) -> bool:
    """Tell whether it is known to have been made after the scope's last correction, clear or erasure."""
    made = SeenMessage.objects.filter(conversation=_digest(scope, block)).values_list("at", flat=True).first()
    removals = (Fingerprint.objects.filter(scope=scope), Withholding.objects.filter(record__scope=scope))
    return made is not None and not any(rows.filter(created_at__gte=made).exists() for rows in removals)
