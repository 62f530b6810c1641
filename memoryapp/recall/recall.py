"""Recall: choosing what a model is given, and keeping the manifest of it."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.locks import lock_person, writing
from accounts.rows import insert
from accounts.tokens import keyed_digest
from memoryapp.access.freshness import Freshness
from memoryapp.access.records import hidden_records
from memoryapp.access.usable import About
from memoryapp.activity import log as activity
from memoryapp.common.choices import Reason
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.llm import providers
from memoryapp.models import Context, ContextEntry, Record, Scope
from memoryapp.recall import history
from memoryapp.recall.inputs import NewContext, Only
from memoryapp.recall.queries import ContextView, ShownEntry
from memoryapp.recall.selection import Selector
from memoryapp.records import prompt
from memoryapp.records.queries import key_starting
from memoryapp.scopes.guards import is_private
from memoryapp.scopes.locks import lock_purposes, make_scopes
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.search import embedder
from memoryapp.search.ranking import Ask, Ranking, rank
from memoryapp.summaries import conversation
from memoryapp.text import secrets


@dataclass(frozen=True)
class Search:
    """A recall's slow half, done before any lock is taken."""

    purpose: str
    request: NewContext
    ranking: Ranking


def recall(*, actor: Actor, request: NewContext, now: datetime) -> ContextView:
    actor.require_person()
    if request.history in history.WINDOWED and request.conversation is None:
        raise Invalid(f"conversation: The history policy {request.history} needs one.", field="conversation")
    found = search(actor, request, now)
    with writing():
        pair = lock_for_recall(actor, found.purpose)
        if request.history == "summary" and request.conversation and pair.own and mode(pair, request) == "on":
            conversation.start(pair.own, request.conversation, now)
        return save_context(actor, pair, found, select(actor, pair, found, now), now)


def search(actor: Actor, request: NewContext, now: datetime) -> Search:
    purpose = actor.purpose(request.purpose)
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    hidden = hidden_records(actor) if pair.shared and pair.shared.size else frozenset()
    ask = Ask(
        query=(request.query or "").strip(),
        now=now,
        applies_to=request.applies_to,
        conversation=request.conversation,
        hidden=hidden,
        zone=actor.zone,
    )
    ranking = rank(_open_scopes(pair, request), ask)
    if request.only is not None:
        ranking = ranking.within(ids_within(pair.own, request.only))
    return Search(purpose, request, ranking)


def lock_for_recall(actor: Actor, purpose: str) -> ScopePair:
    """Like any write's locks, except that recall never makes a purpose."""
    lock_purposes(actor.tenant_id, {purpose: False})
    if actor.person:
        lock_person(actor)
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    return make_scopes(actor, purpose) if pair.shared and actor.person and not pair.own else pair


def mode(pair: ScopePair, request: NewContext) -> str:
    return "paused" if pair.recall_paused else "fresh" if request.fresh else "on"


def _open_scopes(pair: ScopePair, request: NewContext) -> list[Scope]:
    return [scope for scope in (pair.own if mode(pair, request) == "on" else None, pair.shared) if scope]


def _history(request: NewContext) -> str:
    return request.history or ("none" if providers.default_model() else "selective")


def select(actor: Actor, pair: ScopePair, found: Search, now: datetime) -> Selector:
    request, ranking = found.request, found.ranking
    about = About(request.applies_to, request.conversation)
    selection = Selector(actor, _open_scopes(pair, request), about, request.budget_tokens, now)
    has_query = bool(request.query and request.query.strip())
    chat = request.conversation if _history(request) in history.WINDOWED and mode(pair, request) == "on" else None
    # Under a history policy, the conversation's own summary comes as history or not at all.
    own_summary = set(history.summary_parts(pair.own, chat) if chat and pair.own else ())
    pinned = list(ranking.pinned)
    preferences, relevant = iter(ranking.preferences), (hit for hit in ranking.relevant if hit.id not in own_summary)
    first_preferences = list(islice(preferences, request.preferences))
    first_relevant = list(islice(relevant, request.limit))
    # One read serves the usual case, in which the first hits are all usable.
    selection.load([*request.required, *(hit.id for hit in (*pinned, *first_preferences, *first_relevant))])
    selection.require(request.required)
    selection.take(pinned, Reason.PINNED)
    selection.take(chain(first_preferences, preferences), Reason.PREFERENCE, request.preferences)
    selection.take(chain(first_relevant, relevant), Reason.RELEVANT if has_query else Reason.RECENT, request.limit)
    if _history(request) == "selective" and has_query:
        selection.take(ranking.turns, Reason.HISTORY, request.limit)
    if chat and pair.own:
        covered = conversation.covered_position(pair.own, chat) if request.history == "summary" else -1
        selection.gaps = history.take_history(selection, pair.own, chat, _history(request), covered)
    return selection


def save_context(actor: Actor, pair: ScopePair, found: Search, selection: Selector, now: datetime) -> ContextView:
    request, budget = found.request, selection.budget
    text = prompt.block(selection.lines[record_id] for record_id in budget.chosen)
    versions = [selection.records[record_id].version for record_id in budget.chosen]
    unkept = pair.capture_paused or is_private(pair.own, request.conversation)
    context = Context(
        tenant_id=actor.tenant_id,
        owner=actor.person,
        key=actor.key,
        purpose=found.purpose,
        conversation=request.conversation,
        applies_to=request.applies_to,
        query=None if unkept else request.query and secrets.redact(request.query),
        recall=mode(pair, request),
        history=_history(request),
        format=request.format,
        gaps=selection.gaps,
        timezone=str(actor.zone),
        digest=keyed_digest("context", f"{versions}{text}"),
        tokens=budget.tokens,
        budget_tokens=request.budget_tokens,
        omitted=[{"id": str(record_id), "reason": why} for record_id, why in budget.named_omissions()],
        conflicts=[[str(record_id) for record_id in ids] for ids in selection.conflicts()],
        warnings=warnings(pair, found),
        epoch=pair.own.epoch if pair.own else 0,
        recall_epoch=pair.own.recall_epoch if pair.own else 0,
        created_at=now,
    )
    entries = [
        ContextEntry(
            context=context,
            record=selection.records[record_id],
            version=versions[position],
            position=position,
            reason=choice.reason,
            score=choice.score,
            tokens=choice.tokens,
        )
        for position, (record_id, choice) in enumerate(budget.chosen.items())
    ]
    insert([context])
    insert(entries)
    activity.log(actor, "context.made", context, now, subject=context.id, count=len(entries))
    shown = [ShownEntry(entry, entry.record, entry.record.current) for entry in entries]
    return ContextView(context, Freshness(current=True, changed=[]), shown, opened=True, query=context.query, text=text)


def warnings(pair: ScopePair, found: Search) -> list[str]:
    if pair.shared is None:
        return [f"Nothing has been stored for the purpose {found.purpose}. Check its spelling."]
    if not (found.request.query or "").strip() or embedder.model_name() == "none":
        return []
    if not found.ranking.semantic and embedder.understands(found.request.query or ""):
        return ["The embedding model is not available, so only keywords were searched."]
    if found.ranking.unindexed:
        return [f"Records that are not embedded yet were searched by keyword only: {found.ranking.unindexed}."]
    return []


def ids_within(scope: Scope | None, only: Only) -> set[UUID]:
    if scope is None:
        return set()
    listed = Q() if only.ids is None else Q(id__in=in_ids(only.ids))
    found = Record.objects.filter(listed, given_filters(head__key=only.key), key_starting(only.key_prefix), scope=scope)
    return set(found.values_list("id", flat=True))
