"""Recall: choosing what a model is given, and keeping the manifest of it."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain, islice, tee
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.rows import new
from accounts.tokens import keyed_digest
from memoryapp.access.freshness import Freshness
from memoryapp.access.manifests import save_context
from memoryapp.access.records import hidden_records
from memoryapp.access.usable import About
from memoryapp.activity import log as activity
from memoryapp.common import limits
from memoryapp.common.choices import Kind, Omission, Reason
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.models import Context, ContextEntry, Record, Scope
from memoryapp.recall import history
from memoryapp.recall.companions import Companions
from memoryapp.recall.inputs import NewContext, Only
from memoryapp.recall.queries import ContextView, ShownEntry
from memoryapp.recall.selection import Selector
from memoryapp.records.prompt import Frame
from memoryapp.records.queries import by_ids, key_starting
from memoryapp.records.questions import awaits_password
from memoryapp.scopes.guards import is_private
from memoryapp.scopes.locks import locked_for_recall
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.search import embedder
from memoryapp.search.ranking import Ask, Hit, Ranking, rank
from memoryapp.summaries import conversation
from memoryapp.text import passwords, secrets
from memoryapp.text.requests import request_in

READ_AT_ONCE = 100
Where = Callable[[Record, float | None], bool]


def recall(*, actor: Actor, request: NewContext, now: datetime, where: Where | None = None) -> ContextView:
    """Make a context. `where` narrows it by a test of a record and its score that the search index cannot make."""
    actor.require_person()
    if request.history in history.WINDOWED and request.conversation is None:
        raise Invalid(f"conversation: The history policy {request.history} needs one.", field="conversation")
    search = Recall.search(actor, request, now, where)
    with locked_for_recall(actor, search.purpose) as pair:
        if request.history == "summary" and request.conversation and pair.own and mode(pair, request) == "on":
            conversation.start(pair.own, request.conversation, now)
        return search.save(pair, search.select(pair))


@dataclass(frozen=True)
class Recall:
    """A recall in its steps, for a caller that compares several selections, or saves more under the same locks."""

    actor: Actor
    purpose: str
    request: NewContext
    ranking: Ranking
    now: datetime
    narrowed: bool
    # None where the caller has said what may come, or the person's own memory is closed.
    companions: Companions | None
    # The query was kept from the embeddings endpoint.
    barred: bool

    @classmethod
    def search(
        cls, actor: Actor, request: NewContext, now: datetime, where: Where | None = None, *, with_profile: bool = True
    ) -> "Recall":
        """Do the slow half, before any lock is taken."""
        purpose = actor.purpose(request.purpose)
        pair = find_scopes(actor.tenant_id, actor.person, purpose)
        hidden = hidden_records(actor, [purpose]) if pair.shared and pair.shared.size else frozenset()
        ask = Ask(_searched(request), now, request.applies_to, request.conversation, hidden, actor.zone)
        barred = embedder.is_remote() and _is_unkept(pair, request)
        with embedder.barred(barred):
            ranking = rank(_open_scopes(pair, request), ask)
        if request.only is not None:
            ranking = ranking.within(ids_within(pair.own, request.only))
        if where:
            # A narrow test reads much of the scope, so the first hits are found now.
            rest = _passing(ranking.relevant, where)
            relevant = chain(list(islice(rest, request.limit)), rest)
            pinned, preferences = _passing(ranking.pinned, where), _passing(ranking.preferences, where)
            ranking = replace(ranking, pinned=pinned, preferences=preferences, relevant=relevant)
        companions = None
        if pair.own and actor.person and mode(pair, request) == "on" and request.only is None and where is None:
            handle = actor.person.handle
            companions = Companions.find(pair.own, ask.query, ranking, handle=handle, applies_to=request.applies_to)
            ranking = companions.adjusted(ranking, ask.query)
            if not (with_profile and request.preferences):
                companions = replace(companions, profile=[], constraint_turns=[])
        ranking = replace(
            ranking,
            relevant=_Begun(ranking.relevant, request.limit),
            turns=_Begun(ranking.turns, _turns_wanted(request)),
        )
        return cls(
            actor, purpose, request, ranking, now, narrowed=where is not None, companions=companions, barred=barred
        )

    def asking(self, **fields: object) -> "Recall":
        """Return the same search under other fields of the request that do not affect ranking."""
        return replace(self, request=self.request.model_copy(update=fields))

    def select(self, pair: ScopePair) -> Selector:
        """Choose the records, and store nothing."""
        actor, now, request, ranking = self.actor, self.now, self.request, self.ranking
        about = About(request.applies_to, request.conversation)
        frame = Frame(request.block == "compact", actor.zone, now, actor.person.handle if actor.person else None)
        selection = Selector(actor, _open_scopes(pair, request), about, frame, request.budget_tokens, now)
        has_query = bool(request.query and request.query.strip())
        chat = request.conversation if _history(request) in history.WITH_TURNS and mode(pair, request) == "on" else None
        # Under a history policy, the conversation's own summary comes as history or not at all.
        own_summary = set(history.summary_parts(pair.own, chat) if chat and pair.own else ())
        pinned = list(ranking.pinned)
        preferences, relevant = (
            iter(ranking.preferences),
            (hit for hit in ranking.relevant if hit.id not in own_summary),
        )
        first_preferences = list(islice(preferences, request.preferences))
        first_relevant = list(islice(relevant, request.limit))
        # Recall may have been paused since the search.
        companions = self.companions if mode(pair, request) == "on" else None
        changes = companions.changes if companions and request.limit else []
        if companions:
            selection.followers, selection.may_follow = companions.followers, partial(self._may_follow, pair)
        first = (*pinned, *first_preferences, *(companions.profile if companions else ()), *first_relevant)
        turns = [*(companions.constraint_turns if companions else ()), *islice(ranking.turns, _turns_wanted(request))]
        latest = history.latest_turns(pair.own, chat) if chat and pair.own else {}
        # One read serves the usual case, in which the first hits are all usable.
        selection.load([*request.required, *selection.with_followers([*first, *turns]), *changes, *latest])
        selection.require(request.required)
        matched = Reason.RELEVANT if has_query else Reason.RECENT
        beyond_the_profile: list[UUID] = []
        if self.narrowed:
            # The limit counts everything here, so what comes whatever the query comes last.
            selection.take(chain(first_relevant, relevant), matched, request.limit)
            selection.take(pinned, Reason.PINNED, request.limit - len(selection.budget.chosen))
            room = min(request.limit - len(selection.budget.chosen), request.preferences)
            selection.take(chain(first_preferences, preferences), Reason.PREFERENCE, room)
        else:
            selection.take(pinned, Reason.PINNED)
            selection.take(chain(first_preferences, preferences), Reason.PREFERENCE, request.preferences)
            beyond_the_profile = companions.take_profile(selection) if companions else []
            selection.take(chain(first_relevant, relevant), matched, request.limit)
            selection.bring(changes)
        if _turns_wanted(request):
            matching = chain(companions.constraint_turns if companions else (), ranking.turns)
            history.take_matching(selection, matching, request.limit, latest, pair)
        if chat and pair.own:
            covered = conversation.covered_position(pair.own, chat) if request.history == "summary" else -1
            selection.gaps = history.take_history(selection, pair.own, chat, latest, _history(request), covered)
        for record_id in beyond_the_profile:
            selection.budget.omit(record_id, Omission.OVER_BUDGET)
        return selection

    def _may_follow(self, pair: ScopePair, record: Record) -> bool:
        if record.kind != Kind.MESSAGE:
            return True
        return _history(self.request) != "none" and not history.is_excluded(record, self.request.conversation, pair)

    def save(self, pair: ScopePair, selection: Selector) -> ContextView:
        """Store the context of a selection that was made under the same locks."""
        actor, now, request, budget = self.actor, self.now, self.request, selection.budget
        text = selection.frame.block(selection.lines[record_id] for record_id in budget.chosen)
        versions = [selection.records[record_id].version for record_id in budget.chosen]
        context = new(
            Context,
            tenant_id=actor.tenant_id,
            owner_id=actor.person_id,
            key_id=actor.key_id,
            purpose=self.purpose,
            conversation=request.conversation,
            applies_to=request.applies_to,
            query=None if _is_unkept(pair, request) else request.query and secrets.redact(request.query),
            recall=mode(pair, request),
            history=_history(request),
            block=request.block,
            format=request.format,
            gaps=selection.gaps,
            timezone=str(actor.zone),
            digest=keyed_digest("context", f"{versions}{text}"),
            tokens=budget.tokens,
            budget_tokens=request.budget_tokens,
            omitted=[{"id": str(record_id), "reason": why} for record_id, why in budget.named_omissions()],
            conflicts=[[str(record_id) for record_id in ids] for ids in selection.conflicts()],
            warnings=self.warnings(pair),
            epoch=pair.own.epoch if pair.own else 0,
            recall_epoch=pair.own.recall_epoch if pair.own else 0,
            created_at=now,
        )
        context.owner, context.key = actor.person, actor.key
        entries = [
            ContextEntry.of(selection.records[each], why.reason, why.tokens, why.score, later=each in selection.later)
            for each, why in budget.chosen.items()
        ]
        save_context(context, entries)
        activity.log(actor, "context.made", context, now, subject=context.id, count=len(entries))
        shown = [ShownEntry(entry, entry.record, selection.given(entry.record_id)) for entry in entries]
        return ContextView(
            context, Freshness(current=True, changed=[]), shown, opened=True, query=context.query, text=text
        )

    def warnings(self, pair: ScopePair) -> list[str]:
        if pair.shared is None:
            return [f"Nothing has been stored for the purpose {self.purpose}. Check its spelling."]
        if _is_long(self.request):
            return [f"Only the first and last {limits.TEXT_CHARS // 2:,} characters of the query were searched."]
        if not (self.request.query or "").strip() or embedder.model_name() == "none":
            return []
        if self.barred:
            return ["A query that is not kept is not sent to the embeddings endpoint, so only keywords were searched."]
        if not self.ranking.semantic and embedder.understands(self.request.query or ""):
            return ["The embedding model is not available, so only keywords were searched."]
        if self.ranking.unindexed:
            return [f"Records that are not embedded yet were searched by keyword only: {self.ranking.unindexed}."]
        return []


class _Begun:
    """Hits of which the first are worked out now, so that no lock is held meanwhile. They can be read again."""

    def __init__(self, hits: Iterable[Hit], count: int) -> None:
        [self._start] = tee(chain(hits), 1)
        list(islice(self, count))

    def __iter__(self) -> Iterator[Hit]:
        return copy(self._start)


def _turns_wanted(request: NewContext) -> int:
    searched = _history(request) in ("selective", "auto") and (request.query or "").strip()
    return request.limit if searched else 0


def _passing(hits: Iterable[Hit], where: Where) -> Iterator[Hit]:
    remaining = iter(hits)
    while page := list(islice(remaining, READ_AT_ONCE)):
        records = by_ids(hit.id for hit in page)
        yield from (hit for hit in page if hit.id in records and where(records[hit.id], hit.score))


def _is_long(request: NewContext) -> bool:
    return len(request.query or "") > limits.TEXT_CHARS


def _searched(request: NewContext) -> str:
    """Return the query or, of a long one, both ends: a question comes before what is pasted, or after it."""
    query, half = request.query or "", limits.TEXT_CHARS // 2
    return (f"{query[:half]}\n{query[-half:]}" if _is_long(request) else query).strip()


def _is_unkept(pair: ScopePair, request: NewContext) -> bool:
    private = pair.capture_paused or is_private(pair.own, request.conversation)
    if private or _is_long(request) or request_in(request.query or ""):
        return True
    return bool(passwords.bare_value(request.query or "")) and awaits_password(pair.own, request.conversation)


def mode(pair: ScopePair, request: NewContext) -> str:
    return "paused" if pair.recall_paused else "fresh" if request.fresh else "on"


def _open_scopes(pair: ScopePair, request: NewContext) -> list[Scope]:
    return [scope for scope in (pair.own if mode(pair, request) == "on" else None, pair.shared) if scope]


def _history(request: NewContext) -> str:
    return request.history or "auto"


def ids_within(scope: Scope | None, only: Only) -> set[UUID]:
    if scope is None:
        return set()
    listed = Q() if only.ids is None else Q(id__in=in_ids(only.ids))
    found = Record.objects.filter(listed, given_filters(head__key=only.key), key_starting(only.key_prefix), scope=scope)
    return set(found.values_list("id", flat=True))
