"""Reading stored contexts, and working out whether they still stand."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, NotFound
from memoryapp.models import Context, ContextEntry, Record, Revision, Scope
from memoryapp.models.base import among
from memoryapp.queries.access import hidden_revisions, readable, within_purposes
from memoryapp.queries.paging import Page, exactly, paginate, within_days
from memoryapp.queries.usability import standings
from memoryapp.rules import frame
from memoryapp.rules.filters import ContextFilter, NoticeFilter
from memoryapp.rules.vocabulary import Change, Kind, Omission


@dataclass(frozen=True)
class Currency:
    current: bool
    changed: list[UUID]


@dataclass(frozen=True)
class Entry:
    """One record of a context. `revision` is None where it was erased or the reader may not see it."""

    entry: ContextEntry
    record: Record
    revision: Revision | None


@dataclass(frozen=True)
class ContextView:
    context: Context
    currency: Currency
    entries: list[Entry]
    # Whether the reader may see the person's words. If not, `query` and `text` are None.
    opened: bool
    query: str | None
    text: str | None

    @property
    def conflicts(self) -> list[tuple[str | None, list[str]]]:
        keys = {str(each.record.id): each.revision.key for each in self.entries if each.revision}
        return [(next((keys[each] for each in ids if each in keys), None), ids) for ids in self.context.conflicts]


def prompt_line(record: Record, revision: Revision, zone: tzinfo) -> str:
    """A record as the model sees it, dated by the person's own calendar."""
    changed_on = revision.created_at.astimezone(zone).date()
    fields = {
        "id": str(record.id),
        "kind": record.kind,
        "origin": revision.origin,
        "speaker": revision.speaker,
        "date": revision.said_at.astimezone(zone).date().isoformat(),
        "corrected": changed_on.isoformat() if revision.change == Change.CORRECTED else None,
        "key": revision.key,
        "applies_to": revision.applies_to,
        "qualifications": revision.qualifications or None,
        "text": revision.text,
    }
    shown = {name: value for name, value in fields.items() if value is not None}
    if record.kind == Kind.STATE or revision.value is not None:
        shown["value"] = revision.value
    return frame.quoted(shown)


def own_contexts(actor: Actor) -> QuerySet[Context]:
    actor.require_party()
    whose = Q(owner=None, key_id=actor.key_id) if actor.is_source else Q(owner_id=actor.person_id)
    return Context.objects.filter(whose, within_purposes(actor), tenant_id=actor.tenant_id)


def visible_contexts(actor: Actor) -> QuerySet[Context]:
    actor.refuse_agent()
    if actor.is_staff:
        return Context.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id)
    return own_contexts(actor)


def get_context(actor: Actor, context_id: UUID, now: datetime) -> ContextView:
    """The context as it was, with what has changed since."""
    context = visible_contexts(actor).select_related("owner", "key").filter(id=context_id).first()
    if context is None:
        raise NotFound("context")
    return describe(actor, [context], now)[0]


def list_contexts(actor: Actor, filters: ContextFilter, now: datetime) -> Page[ContextView]:
    contexts = visible_contexts(actor).filter(
        exactly(purpose=filters.purpose, conversation=filters.conversation, owner__handle=filters.person),
        exactly(entries__record_id=filters.record),
        within_days(filters, actor.zone),
    )
    return paginate(contexts.select_related("owner", "key"), filters).map(lambda page: describe(actor, page, now))


def for_model(actor: Actor, context_id: UUID, now: datetime) -> ContextView:
    """A stored context, holding only what a model may still be given."""
    context = own_contexts(actor).select_related("owner").filter(id=context_id).first()
    if context is None:
        raise NotFound("context")
    view = describe(actor, [context], now)[0]
    personal_stands = _epochs_stand([context])[context.id]
    entries = [
        each
        for each in view.entries
        if each.record.id not in view.currency.changed and (personal_stands or each.record.shared)
    ]
    return ContextView(context, view.currency, entries, opened=True, query=view.query, text=render(context, entries))


def require_current(actor: Actor, context_id: UUID, purpose: str, now: datetime) -> list[ContextEntry]:
    """The entries of a context that late work names. Call it under the scope's lock."""
    context = own_contexts(actor).select_related("owner").filter(id=context_id, purpose=purpose).first()
    if context is None:
        raise NotFound("context")
    entries = _entries([context])
    currency = _currencies([context], entries, now)[context.id]
    if not currency.current:
        raise Conflict(
            "That context is no longer current. Recall again, and redo the work from the new one.",
            code="stale_context",
            field="context",
        )
    return entries[context.id]


def currencies(contexts: Sequence[Context], now: datetime) -> dict[UUID, Currency]:
    return _currencies(contexts, _entries(contexts), now)


def describe(actor: Actor, contexts: Sequence[Context], now: datetime) -> list[ContextView]:
    entries = _entries(contexts)
    currency = _currencies(contexts, entries, now)
    revisions = _readable_revisions(actor, [entry for each in entries.values() for entry in each])
    views = []
    for context in contexts:
        opened = context.owner_id in (None, actor.person_id)
        shown = [
            Entry(each, each.record, revisions.get((each.record_id, each.version))) for each in entries[context.id]
        ]
        query, text = (context.query, render(context, shown)) if opened else (None, None)
        views.append(ContextView(context, currency[context.id], shown, opened, query, text))
    return views


def render(context: Context, entries: Sequence[Entry]) -> str:
    zone = ZoneInfo(context.timezone)
    return frame.block(prompt_line(each.record, each.revision, zone) for each in entries if each.revision)


def _entries(contexts: Sequence[Context]) -> dict[UUID, list[ContextEntry]]:
    entries: dict[UUID, list[ContextEntry]] = defaultdict(list)
    rows = ContextEntry.objects.filter(context_id__in=among(context.id for context in contexts))
    for entry in rows.select_related("record__head").order_by("position"):
        entries[entry.context_id].append(entry)
    return entries


def _readable_revisions(actor: Actor, entries: Sequence[ContextEntry]) -> dict[tuple[UUID, int | None], Revision]:
    records = readable(actor).filter(id__in=among(entry.record_id for entry in entries))
    if actor.is_guest and actor.via == "link":
        records = records.filter(owner_id=actor.person_id)
    revisions = Revision.objects.filter(
        record__in=records.values("id"),
        record__context_entries__context_id__in=among({entry.context_id for entry in entries}),
        record__context_entries__version=F("version"),
    ).exclude(id__in=hidden_revisions(actor))
    return {(revision.record_id, revision.version): revision for revision in revisions}


def _currencies(
    contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]], now: datetime
) -> dict[UUID, Currency]:
    epochs_stand = _epochs_stand(contexts)
    by_owner: dict[UUID | None, list[Context]] = defaultdict(list)
    for context in contexts:
        by_owner[context.owner_id].append(context)
    result = {}
    for theirs in by_owner.values():
        reader = Actor(tenant_id=theirs[0].tenant_id, person=theirs[0].owner, via="session")
        standing = standings(reader, {each.record for context in theirs for each in entries[context.id]}, now)
        for context in theirs:
            changed = [
                each.record_id
                for each in entries[context.id]
                if each.record.version != each.version or standing.get(each.record_id, Omission.STALE) is not None
            ]
            result[context.id] = Currency(epochs_stand[context.id] and not changed, changed)
    return result


def _epochs_stand(contexts: Sequence[Context]) -> dict[UUID, bool]:
    """Whether each context's scope has gone without a clear, an erasure or a pause since."""
    scopes = Scope.objects.filter(
        owner_id__in=among({context.owner_id for context in contexts if context.owner_id}),
        purpose__in={context.purpose for context in contexts},
    )
    epochs = {(scope.owner_id, scope.purpose): (scope.epoch, scope.recall_epoch) for scope in scopes}
    return {
        context.id: epochs.get((context.owner_id, context.purpose), (0, 0)) == (context.epoch, context.recall_epoch)
        for context in contexts
    }


@dataclass(frozen=True)
class Notice:
    """An answer that rested on something since changed. It shares its context's id."""

    context: Context
    changed: list[UUID]


def notices(actor: Actor) -> QuerySet[Context]:
    """A person's own, or the tenant's for an application that names nobody. Only that hears of shared changes."""
    if actor.via == "app" and actor.person is None:
        return Context.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id, outdated_at__isnull=False)
    actor.require_owner()
    return own_contexts(actor).filter(owner_told_at__isnull=False)


def list_notices(actor: Actor, filters: NoticeFilter, now: datetime) -> Page[Notice]:
    def with_changes(contexts: list[Context]) -> list[Notice]:
        currency = currencies(contexts, now)
        return [Notice(context, currency[context.id].changed) for context in contexts]

    found = notices(actor).filter(exactly(**filters.model_dump(include={"purpose", "conversation", "dismissed"})))
    return paginate(found.select_related("owner"), filters, ("-outdated_at", "-id")).map(with_changes)
