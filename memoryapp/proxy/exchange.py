"""One exchange with a model: what is sent in place of the client's request, and what is kept of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, TooLarge
from accounts.inputs import parse
from accounts.locks import commit_together
from memoryapp.changes.matches import Basis
from memoryapp.changes.plan import Cause, entire
from memoryapp.common import limits
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.conversations import mending, privacy, requests, summaries
from memoryapp.conversations.capture import Captured, capture
from memoryapp.conversations.inputs import NewMessages
from memoryapp.conversations.parse import turns_in
from memoryapp.conversations.parts import NotUnderstood
from memoryapp.forgetting.clear import clear_locked
from memoryapp.jobs import queue as jobs
from memoryapp.models import Job, ProxiedTurn, Record, Scope
from memoryapp.proxy import chat_apps, places
from memoryapp.proxy.admission import Chat
from memoryapp.proxy.outgoing import with_block
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.queries import ContextView, for_model
from memoryapp.recall.recall import recall
from memoryapp.records.turns import Json, storable_text
from memoryapp.scopes import guards
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes
from memoryapp.text.requests import request_in

QUERY_CHARS = 4000
BUDGET_TOKENS = 1500
# Drawing memories from a turn may correct one that its own reply was given, and the reply would then be refused as
# late. So that waits for the reply or, if this process dies, for this long.
LONGEST_WAIT_FOR_A_REPLY = timedelta(minutes=10)


class _KeptMeanwhile(Exception):
    """A copy of this request, such as a client's retry, has stored the turn."""

    def __init__(self, place: places.Place) -> None:
        self.place = place


@dataclass
class Exchange:
    """Make it with `begin`. Send `messages`, call `keep_turn` before the client is answered, and then `keep_reply`."""

    actor: Actor
    messages: list[Json]
    place: places.Place | None = None
    context_id: UUID | None = None
    said: str = ""
    # The messages after the person's: the calls and results of tools so far.
    steps: list[Json] = field(default_factory=list)
    reply_is_kept: bool = False
    mended_at: datetime | None = None
    # Finds the turn's place again, in the scope as it is by then.
    locate: Callable[[Scope], places.Place] | None = None
    _turn_is_kept: bool = False
    _job: Job | None = None

    def keep_turn(self, now: datetime) -> None:
        """Store the person's turn, or the results of the tools that the last reply called."""
        if self.place is None or self._turn_is_kept:
            return
        self._turn_is_kept = True
        if not self.place.repeated:
            try:
                with commit_together():
                    self._add_turn(now)
            except _KeptMeanwhile as kept:
                self.place, self._job = kept.place, None
        last_reply = max((at for at, step in enumerate(self.steps) if step.get("role") == "assistant"), default=-1)
        if results := [step for step in self.steps[last_reply + 1 :] if mending.turns_of(step)]:
            self._capture(results, f"results-{len(self.steps)}", now)

    def _add_turn(self, now: datetime) -> None:
        """Store the turn with its place, by which a retry knows it. The scope stays locked from the capture on."""
        assert self.place
        assert self.locate
        offer = self._capture([{"role": "user", "content": self.said}], "said", now).offers[0]
        scope = find_scopes(self.actor.tenant_id, self.actor.person, self.actor.purpose(None)).scope(shared=False)
        if (found := self.locate(scope)).repeated and found.conversation == self.place.conversation:
            raise _KeptMeanwhile(found)
        turn = self.place.turn
        turn.scope, turn.record, turn.context_id = scope, next(iter(offer.records), None), self.context_id
        turn.words = places.words_digest(scope, self.said)
        turn.conversation = guards.conversation_digest(scope, self.place.conversation)
        turn.save(force_insert=True)

    def keep_reply(self, reply: object, now: datetime) -> None:
        """Store the reply, or as much of it as came. Call it also when none did."""
        if self.place is None:
            return
        try:
            for block in summaries.in_reply(reply):
                with locked(self.actor, self.actor.purpose(None)) as pair:
                    summaries.note(pair.scope(shared=False), block, self.mended_at or now)
            if isinstance(reply, dict) and mending.turns_of(reply):
                with commit_together():
                    self._add_reply(reply, now)
        finally:
            if self._job:
                jobs.release(self._job, now)

    def _add_reply(self, reply: Json, now: datetime) -> None:
        """Store the reply in place of an earlier one, which a copy of this request may have stored just now."""
        assert self.place
        offer = self._capture([reply], f"reply-{len(self.steps)}", now).offers[0]
        self.reply_is_kept = bool(offer.records)
        turn = ProxiedTurn.objects.filter(id=self.place.turn.id)
        earlier = turn.values_list("context_id", flat=True).first()
        if earlier != self.context_id and (offer.records or not earlier):
            if earlier and not self.steps:
                _put_aside(self.actor, Q(context_id=earlier), now)
            turn.update(context_id=self.context_id)

    def _capture(self, messages: Sequence[Json], step: str, now: datetime) -> Captured:
        assert self.place
        named = [
            message | {"id": f"{self.place.turn.id}-{step}-{index}", "at": now}
            for index, message in enumerate(messages)
        ]
        new = parse(NewMessages, {"messages": named, "context": self.context_id})
        captured = capture(
            actor=self.actor, conversation=self.place.conversation, new=new, now=now, wait=LONGEST_WAIT_FOR_A_REPLY
        )
        self._job = self._job or captured.job
        return captured


def begin(*, actor: Actor, chat: Chat, messages: object, now: datetime) -> Exchange:
    """Mend the transcript, recall for its newest turn, and put the block in that turn."""
    messages = _checked(messages)
    purpose = actor.purpose(None)
    scopes = find_scopes(actor.tenant_id, actor.require_person(), purpose)
    scope = scopes.own
    newest = mending.newest_said(messages)
    if newest is None or chat.task or chat_apps.is_task(messages):
        return Exchange(actor, mending.mend_in(scopes, None, messages, spare=None).messages)
    said = _said_in(messages[: newest + 1])
    place = places.place_of(scope, chat, said, now)
    exchange = Exchange(actor, messages, place, said=said[-1], steps=messages[newest + 1 :], mended_at=now)
    exchange.locate = lambda scope: places.place_of(scope, chat, said, now)
    if place.conversation.startswith(chat_apps.UNKEPT_CHATS) and not guards.is_private(scope, place.conversation):
        with locked(actor, purpose) as pair:
            privacy.keep_out(pair.scope(shared=False), place.conversation, now)
    if (edited := place.edited) and edited.record_id:
        replies = Q(context_id=edited.context_id) if edited.context_id else Q(id=edited.record_id)
        _put_aside(actor, Q(id=edited.record_id) | replies, now)
    if request_in(exchange.said):
        # What they ask to forget must be gone from this very request.
        exchange.keep_turn(now)
    mended = mending.mend_in(scopes, place.conversation, messages, spare=None if place.repeated else newest).messages
    view = _context(exchange, _said_in([mended[newest]])[-1:], now)
    exchange.context_id, exchange.messages = view.context.id, with_block(mended, newest, view.text or "")
    return exchange


def _checked(messages: object) -> list[Json]:
    if not (isinstance(messages, list) and messages and all(isinstance(message, dict) for message in messages)):
        raise Invalid("messages: Give a list of one or more messages.", field="messages")
    if len(messages) > limits.TRANSCRIPT:
        raise TooLarge(f"messages: A transcript has at most {limits.TRANSCRIPT:,} messages.", field="messages")
    try:
        turns_in(messages[-1])
    except NotUnderstood as fault:
        raise Invalid(f"messages.{len(messages) - 1}: {fault}.", field="messages") from None
    return messages


def _said_in(messages: Sequence[Json]) -> list[str]:
    """Return the person's last turns, oldest first, in their own words."""
    said: list[str] = []
    for message in reversed(messages):
        said += [chat_apps.own_words(turn.text) for turn in mending.turns_of(message) if turn.role == "user"]
        if len(said) > places.COMPARED:
            break
    return said[::-1]


def _context(exchange: Exchange, said: Sequence[str], now: datetime) -> ContextView:
    """Recall. While tools are at work on a turn, its first context is given again for as long as it is current."""
    assert exchange.place
    if exchange.steps and (earlier := exchange.place.turn.context_id):
        with suppress(NotFound):
            if (view := for_model(exchange.actor, earlier, now)).freshness.current:
                return view
    query = storable_text("".join(said))[-QUERY_CHARS:] or None
    fields = {"conversation": exchange.place.conversation, "history": "selective", "budget_tokens": BUDGET_TOKENS}
    return recall(actor=exchange.actor, request=parse(NewContext, {"query": query, **fields}), now=now)


def _put_aside(actor: Actor, turns: Q, now: datetime) -> None:
    """Clear the turns that an edit or a new reply replaces, and the memories that were drawn from them alone."""
    with locked(actor, actor.purpose(None)) as pair:
        scope = pair.scope(shared=False)
        replaced = scope.records.filter(turns, kind=Kind.MESSAGE, status=Status.ACTIVE)
        drawn = requests.drawn_from(entire(replaced, Basis.SOURCE))
        alone = Record.objects.filter(id__in=in_ids(drawn), head__parent_count=1, version=1)
        clear_locked(actor, scope, [*replaced, *alone], now, Cause.DROPPED)
