"""The refusals that a write meets under the lock. `commit` runs them for every draft, whoever made it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, Problem, TooLarge
from accounts.models import KeyKind
from memoryapp.access.records import readable
from memoryapp.changes.fingerprints import removed_at
from memoryapp.common import limits
from memoryapp.common.choices import SHARED_KINDS, Kind, Origin, Status
from memoryapp.models import Context, Record, Revision, Scope
from memoryapp.records.draft import Draft
from memoryapp.records.inputs import Correction, NewRecord
from memoryapp.records.parents import ParentFinder, quoted_parent
from memoryapp.scopes.guards import is_private, refuse_if_capture_paused
from memoryapp.scopes.queries import ScopePair
from memoryapp.text import normalise
from memoryapp.text.normalise import plain

CLOCK_SKEW = timedelta(seconds=5)


def check(actor: Actor, pair: ScopePair, drafts: Sequence[Draft], now: datetime) -> None:
    finder, public = ParentFinder(actor, now), set()
    for draft in drafts:
        with blaming(draft.path):
            record, request = draft.record, draft.request
            if isinstance(request, Correction):
                check_correctable(record, request)
            if _captures(actor, draft):
                refuse_if_capture_paused(pair)
            chat = (
                request.conversation
                if isinstance(request, NewRecord)
                else record.conversation
                if draft.is_new
                else None
            )
            if (origin := (chat, draft.revision.context_id)) not in public:
                refuse_if_private(pair, *origin)
                public.add(origin)
            if request:
                draft.parents = draft.parents if (named := finder.named_by(request, record)) is None else named
                refuse_removed(draft)
                check_order(record, draft.revision)
            if (
                draft.parents
                and record.kind == Kind.MESSAGE
                and (record.head or draft.revision).origin == Origin.PERSON
            ):
                raise Invalid("depends_on: A person's own turn rests on nothing.", field="depends_on")
            _refuse_if_key_taken(actor, draft)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Name the item of a batch in any refusal raised in the block."""
    try:
        yield
    except Problem as problem:
        if path:
            problem.detail = f"{path}: {problem.detail}"
            problem.field = ".".join(filter(None, [path, problem.field]))
        raise


def check_version(record: Record, expected: int) -> None:
    if record.version != expected:
        raise Conflict(
            f"This memory has changed in the meantime, and is now at version {record.version}.",
            code="version_conflict",
            field="expected_version",
            current_version=record.version,
        )


def check_correctable(record: Record, correction: Correction) -> None:
    check_version(record, correction.expected_version)
    if record.status not in (Status.ACTIVE, Status.STALE):
        raise Conflict(f"This memory is {record.status}, so it cannot be corrected.", code="not_active")
    # What a restore made stale, and rests on nothing, has no parents to name.
    unlinked = record.change_lost_at and not record.current.parent_count
    if record.status == Status.STALE and correction.depends_on is None and not unlinked:
        raise Invalid("depends_on: This record is stale. Name what the correction rests on.", field="depends_on")


def _captures(actor: Actor, draft: Draft) -> bool:
    """Say whether the draft saves something new about the person. For a model, rewriting its notes does."""
    if draft.is_new:
        return not (draft.record.shared and actor.is_maintainer)
    notes = draft.record.kind == Kind.WORKING and actor.is_agent
    return isinstance(draft.request, Correction) and (draft.request.capture or notes)


def refuse_if_private(pair: ScopePair, conversation: str | None, context_id: UUID | None) -> None:
    context = Context.objects.filter(id=context_id, owner=pair.person).first() if context_id else None
    from_private_chat = context and (context.forgotten or is_private(pair.own, context.conversation))
    if from_private_chat or is_private(pair.own, conversation):
        raise Conflict("This conversation is not to be remembered.", code="not_remembered", field="conversation")


def private_among(pair: ScopePair, contexts: QuerySet[Context]) -> set[UUID]:
    """Return the ids of those that `refuse_if_private` refuses, asking once for each conversation."""
    rows = list(contexts.filter(owner=pair.person).values_list("id", "conversation", "forgotten"))
    private = {chat for chat in {chat for _, chat, _ in rows} if is_private(pair.own, chat)}
    return {context_id for context_id, chat, forgotten in rows if forgotten or chat in private}


def refuse_removed(draft: Draft) -> None:
    record, revision = draft.record, draft.revision
    if revision.origin not in (Origin.MODEL, Origin.IMPORT):
        return
    in_place = record.head and record.head is not revision and record.status != Status.CLEARED
    if in_place and plain(record.current.text) == plain(revision.text):
        return
    removed = removed_at(record.scope_id, [revision.text]).get(revision.text)
    if removed is None:
        return
    # An agent's quote vouches for nothing: any few words of any newer message would do.
    by_agent = revision.editor_key is not None and revision.editor_key.kind == KeyKind.AGENT
    message = None if by_agent else quoted_parent(revision.quote, draft.parents)
    if not (message and message.created_at > removed and message.current.said_at > removed - CLOCK_SKEW):
        detail = "These words were corrected, cleared or erased before. Only the person can bring them back."
        raise Conflict(detail, code="previously_removed", field="text")


def check_order(holder: Record, revision: Revision) -> None:
    if holder.kind in SHARED_KINDS and holder.head and revision.said_at < holder.head.said_at:
        raise Conflict("A newer report stands already.", code="out_of_order", field="source.at")


def _refuse_if_key_taken(actor: Actor, draft: Draft) -> None:
    record, old, new = draft.record, draft.record.head, draft.revision
    if old is None or draft.status != Status.ACTIVE or record.status == Status.PROPOSED:
        return
    arrives = (new.key, new.applies_to) != (old.key, old.applies_to) or record.status == Status.CLEARED
    if arrives and (holder := current_for_key(actor, draft)) and holder.status != Status.CLEARED:
        raise Conflict("Another record already holds this key and subject.", code="key_taken", field="key")


def current_for_key(actor: Actor, draft: Draft) -> Record | None:
    """Return the other state or reference that holds the draft's key and subject: active, or else stale, or cleared."""
    record, revision = draft.record, draft.revision
    if record.kind not in SHARED_KINDS or revision.key is None:
        return None
    digest = normalise.key_digest(record.scope_id, revision.key, revision.applies_to)
    order = [Status.ACTIVE, Status.STALE, Status.CLEARED]
    rivals = readable(actor).filter(key_digest=digest, kind=record.kind, status__in=order).exclude(id=record.id)
    return min(rivals, key=lambda rival: (order.index(Status(rival.status)), -rival.position), default=None)


def room_in(scope: Scope) -> int:
    return limits.SCOPE_RECORDS - scope.size


def scope_full() -> TooLarge:
    return TooLarge(f"A scope holds at most {limits.SCOPE_RECORDS:,} records. Erase some first.", field="purpose")
