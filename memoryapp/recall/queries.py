"""Reading stored contexts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import or_not_found
from memoryapp.access.contexts import granted_contexts, own_contexts, visible_contexts
from memoryapp.access.freshness import Freshness, entries_of, freshness_with, in_same_epoch, outdated
from memoryapp.access.manifests import holding
from memoryapp.access.records import hidden_revisions, readable
from memoryapp.activity.log import Read, note_all_shown, note_shown
from memoryapp.common.choices import FOR_A_JOB, Status
from memoryapp.common.paging import Page, paginate, within_days
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.models import Context, ContextEntry, Record, Revision
from memoryapp.recall.inputs import ContextFilter
from memoryapp.records.prompt import Frame
from memoryapp.scopes.closed import with_names, without_names
from memoryapp.text.secrets import mask

Revisions = dict[tuple[UUID, int | None], Revision]
MADE_FOR = {"answers": ~Q(history=FOR_A_JOB), "jobs": Q(history=FOR_A_JOB), "all": Q()}


@dataclass(frozen=True)
class ShownEntry:
    """One record of a context. `revision` is None where it was erased or the reader may not see it."""

    entry: ContextEntry
    record: Record
    revision: Revision | None


@dataclass(frozen=True)
class ContextView:
    context: Context
    freshness: Freshness
    entries: list[ShownEntry]
    # Whether the reader may see the person's words. If not, `query` and `text` are None, and names are left out.
    opened: bool
    query: str | None
    text: str | None

    @property
    def conflicts(self) -> list[tuple[str | None, list[str]]]:
        keys = {str(shown.record.id): shown.revision.key for shown in self.entries if shown.revision}
        return [
            (next((keys[record_id] for record_id in ids if record_id in keys), None), ids)
            for ids in self.context.conflicts
        ]


def get_context(actor: Actor, context_id: UUID, now: datetime) -> ContextView:
    """Present a context as it was, with what has changed since. Its owner is told even if only ids are shown."""
    contexts = visible_contexts(actor).select_related("owner", "key")
    context = or_not_found(contexts.filter(id=context_id).first(), "context")
    [view] = describe(actor, [context], now, use_grants=True)
    note_shown(Read.CONTEXT if view.opened else Read.CONTEXT_IDS, context.id, context)
    return view


def list_contexts(actor: Actor, filters: ContextFilter, now: datetime) -> Page[ContextView]:
    named = with_names(actor, visible_contexts(actor), now, purpose=filters.purpose, conversation=filters.conversation)
    contexts = named.filter(
        given_filters(owner__handle=filters.person, id=filters.id),
        Q(id__in=in_ids(holding([filters.record]))) if filters.record else Q(),
        within_days(filters, actor.zone),
        MADE_FOR[filters.made_for or ("all" if filters.id else "answers")],
    )
    if filters.state:
        changed = outdated(contexts, now)
        contexts = contexts.filter(changed if filters.state == "outdated" else ~changed)
    page = paginate(contexts.select_related("owner", "key"), filters)
    return page.map(lambda found: describe(actor, found, now, use_grants=True))


def for_model(actor: Actor, context_id: UUID, now: datetime) -> ContextView:
    """Present a stored context with only what a model may still be given."""
    context = or_not_found(own_contexts(actor).select_related("owner").filter(id=context_id).first(), "context")
    view = describe(actor, [context], now)[0]
    same_epoch = context.id in in_same_epoch([context])
    entries = [
        shown
        for shown in view.entries
        if shown.record.id not in view.freshness.changed and (same_epoch or shown.record.shared)
    ]
    note_shown(Read.CONTEXT, context.id, context)
    return ContextView(context, view.freshness, entries, opened=True, query=view.query, text=render(context, entries))


def describe(
    actor: Actor, contexts: Sequence[Context], now: datetime, *, use_grants: bool = False
) -> list[ContextView]:
    """Present contexts with the words that the actor may see. The gate's pages are not opened by grants."""
    entries = entries_of(contexts)
    freshness = freshness_with(contexts, entries, now)
    granted = granted_contexts(actor, contexts, now) if use_grants else frozenset()
    own = _readable_revisions(actor, [entry for group in entries.values() for entry in group])
    own_and_granted = own | _granted_revisions(
        actor, [context for context in contexts if context.id in granted], entries
    )
    others = [context for context in contexts if context.owner_id not in (None, actor.person_id)]
    closed = without_names(actor, [context for context in others if context.id not in granted])
    views = []
    for context in contexts:
        opened = context.id not in closed
        revisions = own_and_granted if context.id in granted else own
        shown = [
            ShownEntry(entry, entry.record, revision and revision.given(entry.withheld_spans))
            for entry in entries[context.id]
            for revision in [revisions.get((entry.record_id, entry.version))]
        ]
        query, text = (mask(context.query), render(context, shown)) if opened else (None, None)
        views.append(ContextView(closed.get(context.id, context), freshness[context.id], shown, opened, query, text))
    note_all_shown(Read.CONTEXTS, (view.context for view in views if view.opened))
    return views


def render(context: Context, entries: Sequence[ShownEntry]) -> str:
    owner = context.owner.handle if context.owner else None
    frame = Frame(context.block == "compact", ZoneInfo(context.timezone), context.created_at, owner)
    return frame.block(frame.line(row.record, row.revision, later=row.entry.later) for row in entries if row.revision)


def _readable_revisions(actor: Actor, entries: Sequence[ContextEntry]) -> Revisions:
    records = readable(actor).filter(id__in=in_ids(entry.record_id for entry in entries))
    if actor.is_guest and actor.via == "link":
        records = records.filter(owner_id=actor.person_id)
    return _as_given(actor, entries, Q(record__in=records.values("id")))


def _granted_revisions(actor: Actor, contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]]) -> Revisions:
    """Fetch the granted personal revisions that their owners can still read, in two queries at most."""
    personal = [entry for context in contexts for entry in entries[context.id] if not entry.record.shared]
    kept = {entry.record_id: entry.record for entry in personal if entry.record.status != Status.ERASED}
    if not kept:
        return {}
    revisions = _as_given(actor, personal, Q(record_id__in=in_ids(kept)))
    # Only what was drawn from another record can be hidden from its own owner.
    drawn: dict[UUID | None, set[UUID]] = defaultdict(set)
    for revision in revisions.values():
        record = kept[revision.record_id]
        drawn[record.owner_id] |= {version.id for version in (revision, record.current) if version.parent_count}
    hidden = Q(id__in=[])
    for owner in {context.owner for context in contexts if context.owner and drawn[context.owner_id]}:
        hidden |= Q(id__in=in_ids(drawn[owner.id])) & Q(id__in=hidden_revisions(Actor.of(owner)))
    lost = set(Revision.objects.filter(hidden).values_list("id", flat=True))
    return {
        key: revision
        for key, revision in revisions.items()
        if not lost & {revision.id, kept[revision.record_id].head_id}
    }


def _as_given(actor: Actor, entries: Sequence[ContextEntry], allowed: Q) -> Revisions:
    """Fetch the versions that the entries name, less those drawn from something that the actor may not read."""
    named = {(entry.record_id, entry.version) for entry in entries}
    versions = Revision.objects.filter(
        record_id__in=in_ids({record_id for record_id, _ in named}), version__in={version for _, version in named}
    )
    revisions = versions.filter(allowed).exclude(id__in=hidden_revisions(actor))
    return {key: revision for revision in revisions if (key := (revision.record_id, revision.version)) in named}
