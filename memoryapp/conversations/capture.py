"""Storing a conversation's turns. A chat never fails on memory's account: what cannot be kept is skipped."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.prepared import select
from accounts.rows import db_value
from memoryapp.activity import log as activity
from memoryapp.changes import withholding
from memoryapp.changes.matches import Basis
from memoryapp.changes.plan import entire
from memoryapp.common.choices import Change, Kind, Origin, Status
from memoryapp.conversations import dedupe, replays, requests
from memoryapp.conversations.dedupe import Mark, repeats
from memoryapp.conversations.inputs import Message, NewMessages
from memoryapp.conversations.offers import REMOVED, Offer
from memoryapp.conversations.passwords import note_passwords
from memoryapp.conversations.requests import Obeyed
from memoryapp.jobs import queue as jobs
from memoryapp.models import Context, Job, Record, Scope, SeenMessage
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, default_speaker, new_record, new_revision
from memoryapp.records.guards import room_in
from memoryapp.records.parents import context_parents
from memoryapp.records.questions import awaits_password
from memoryapp.records.turns import Turn
from memoryapp.scopes import guards
from memoryapp.scopes.discretion import discreetly
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.search import embedder
from memoryapp.summaries.conversation import note_turns
from memoryapp.text.secrets import refuse_secrets

EMBEDDED_AT_ONCE = 2
LONG_RESULT = "(too long to keep)"
_LAST_SEEN = "SELECT max(ordinal) FROM memoryapp_seenmessage WHERE conversation = %s"


@dataclass(frozen=True)
class Captured:
    offers: list[Offer]
    job: Job | None
    requests: list[Obeyed]


def capture(
    *, actor: Actor, conversation: str, new: NewMessages, now: datetime, wait: timedelta | None = None
) -> Captured:
    """Store the turns. With `wait`, memories are drawn from them after that long, or once the job is released."""
    actor.require_owner()
    purpose = actor.purpose(new.purpose)
    refuse_secrets({"conversation": conversation})
    offers = [_read(message) for message in new.messages]
    spoken = [offer for offer in offers if offer.turns]
    note_passwords(
        spoken, lambda: awaits_password(find_scopes(actor.tenant_id, actor.person, purpose).own, conversation)
    )
    newest = [turn.text for offer in spoken if not offer.skipped for turn in offer.safe_turns][-EMBEDDED_AT_ONCE:]
    with requests.discreetly_in_chat(actor, purpose, conversation, [turn for offer in spoken for turn in offer.turns]):
        vectors = dict(zip(newest, embedder.embed(newest), strict=True))
    job = None
    with locked(actor, purpose) as pair:
        scope = pair.scope(shared=False)
        parents = _context_parents(actor, new.context, purpose, now)
        if guards.is_private(scope, conversation):
            _skip(spoken, "not_remembered")
        unseen = _skip_seen(scope, conversation, spoken)
        for offer in spoken:
            if (safe := offer.safe_turns) != offer.turns:
                offer.turns, offer.redacted = safe, True
        _skip_unwanted(pair, spoken, stale=parents is None)
        requests.note_requests(guards.conversation_digest(scope, conversation), unseen)
        drafts = [
            _draft(actor, scope, conversation, offer, turn, now, new.context, parents)
            for offer in spoken
            if not offer.skipped
            for turn in offer.turns
        ]
        for draft in drafts:
            draft.vector = vectors.get(draft.revision.text)
            draft.record.extraction = "off" if new.extract is False and draft.revision.origin == Origin.PERSON else None
        commit(actor, pair, drafts, now)
        replays.withhold_again(spoken, now)
        requests.hide(spoken, now)
        if new.context and any(offer.request for offer in spoken):
            Context.objects.filter(id=new.context, owner_id=actor.person_id).update(query=None)
        late = [draft.record.id for draft in drafts if parents is None and draft.revision.origin != Origin.PERSON]
        if late:
            # A tool's result repeats what it was asked, so it is withheld with the call.
            withholding.add(entire(Record.objects.filter(id__in=late), Basis.REPLY), "outdated", now)
        for offer, row in unseen:
            row.record, offer.seen = offer.records[-1] if offer.records else None, row
        SeenMessage.objects.bulk_create(row for _, row in unseen)
        if drafts:
            activity.log(actor, "record.created", scope, now, count=len(drafts))
            note_turns(scope, conversation, now)
        asking = {turn for offer in spoken if offer.request for turn in offer.records if requests.only_asks(turn)}
        said = [d.record for d in drafts if d.revision.origin == Origin.PERSON and d.record not in asking]
        if said and new.extract is not False:
            job = jobs.enqueue_extraction(scope, said, now)
            if job and wait:
                jobs.hold(job, now + wait)
    with discreetly(actor, purpose, conversation):
        return Captured(offers, job, requests.obey(actor, scope, conversation, spoken, now))


def _read(message: Message) -> Offer:
    turns = message.turns
    if any(turn.role != "tool" for turn in turns):
        # A large result must not take with it the words that share its message.
        turns = [replace(turn, text=LONG_RESULT) if turn.role == "tool" and turn.too_long else turn for turn in turns]
    if not turns or any(turn.too_long for turn in turns):
        return Offer(message, turns, skipped="too_long" if turns else "system" if message.is_instruction else "empty")
    safe = [turn.redacted() for turn in turns]
    return Offer(message, safe, redacted=safe != turns)


def _skip(offers: list[Offer], reason: str) -> None:
    for offer in offers:
        offer.skipped = offer.skipped or reason


def _context_parents(actor: Actor, context_id: UUID | None, purpose: str, now: datetime) -> list[Record] | None:
    """Return what the assistant's turns rest on, or None if their context is outdated."""
    try:
        return context_parents(actor, context_id, purpose, now) if context_id else []
    except Conflict:
        return None


def _skip_seen(scope: Scope, conversation: str, offers: list[Offer]) -> list[tuple[Offer, SeenMessage]]:
    """Skip the offers seen before. Return the others, each with the unsaved row by which it will be recognised."""
    name = guards.conversation_digest(scope, conversation)
    marks = [
        Mark(
            content=dedupe.content_digest(scope, conversation, offer.turns),
            given_id=guards.conversation_digest(scope, conversation, offer.message.id) if offer.message.id else None,
            at=offer.message.at,
        )
        for offer in offers
    ]
    alike = Q(content__in={mark.content for mark in marks})
    alike |= Q(given_id__in={mark.given_id for mark in marks if mark.given_id})
    rows = {row.ordinal: row for row in SeenMessage.objects.filter(alike).select_related("record")}
    [[last]] = select(_LAST_SEEN, db_value(SeenMessage, "conversation", name))
    length = 0 if last is None else last + 1
    known = {ordinal: Mark(row.content, row.given_id, row.at) for ordinal, row in rows.items()}
    marks = dedupe.without_shared_ids(marks)
    found = repeats(marks, known, length)
    earlier: dict[UUID | None, set[UUID]] = defaultdict(set)
    for mark in known.values():
        earlier[mark.given_id].add(mark.content)
    unseen: list[tuple[Offer, SeenMessage]] = []
    ids: set[UUID | None] = set()
    for index, (offer, mark) in enumerate(zip(offers, marks, strict=True)):
        if index in found:
            offer.seen = rows[found[index]]
            record = offer.seen.record
            gone = record and (record.withheld or record.status in (Status.CLEARED, Status.ERASED))
            _skip([offer], REMOVED if gone else "seen")
        elif mark.given_id and mark.given_id in ids:
            _skip([offer], "seen")
        else:
            ids.add(mark.given_id)
            if mark.given_id in earlier and mark.given_id:
                offer.turns = dedupe.added_turns(scope, conversation, offer.turns, earlier[mark.given_id])
            unseen.append(
                (offer, SeenMessage(scope=scope, conversation=name, ordinal=length + len(unseen), **vars(mark)))
            )
    return unseen


def _skip_unwanted(pair: ScopePair, offers: list[Offer], *, stale: bool) -> None:
    scope = pair.scope(shared=False)
    if pair.capture_paused:
        _skip(offers, "capture_paused")
    if stale:
        _skip([offer for offer in offers if offer.turns[0].role == "assistant"], "stale_context")
    replays.screen(scope, offers)
    waiting = [offer for offer in offers if not offer.skipped]
    if sum(len(offer.turns) for offer in waiting if not offer.skipped) > room_in(scope):
        _skip(waiting, "scope_full")


def _draft(
    actor: Actor,
    scope: Scope,
    conversation: str,
    offer: Offer,
    turn: Turn,
    now: datetime,
    context_id: UUID | None,
    parents: list[Record] | None,
) -> Draft:
    speaker = "tool" if turn.role == "tool" else (turn.speaker or default_speaker(actor, turn.origin))[:255]
    source = {"origin": turn.origin, "speaker": speaker, "said_at": offer.message.at or now}
    revision = new_revision(actor, Change.CREATED, now, text=turn.text, value=turn.value, **source)
    record = new_record(scope, kind=Kind.MESSAGE, now=now, conversation=conversation)
    offer.records.append(record)
    if turn.role != "user":
        record.context_id = context_id
    return Draft(record, revision, parents if parents and turn.role == "assistant" else [])
