"""Placing a request's newest turn: in which chat, and whether it is new, repeated or edited.

A chat is known by the person's turns alone, since clients rewrite replies and drop the oldest messages.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from accounts.rows import Table, db_id, db_value
from accounts.tokens import keyed_digest
from memoryapp.common.choices import Status
from memoryapp.common.sql import id_list
from memoryapp.models import ProxiedTurn, Scope
from memoryapp.proxy.admission import Chat
from memoryapp.scopes.guards import conversation_digest
from memoryapp.text.normalise import plain

# So many earlier turns are compared, with each of so many stored ones that have the same words as the last.
COMPARED, CANDIDATES = 8, 20
# With no id, two chats can open alike. Only this soon is a turn in another's place taken for an edit or a repeat.
SAME_SITTING = timedelta(hours=1)

_TURNS = Table(ProxiedTurn)


@dataclass(frozen=True)
class Place:
    """`turn` is unsaved unless it is `repeated`, as for a tool's result or a reply that is asked for again."""

    conversation: str
    turn: ProxiedTurn
    repeated: bool = False
    edited: ProxiedTurn | None = None


@dataclass(frozen=True)
class _Turns:
    """Some stored turns, by a condition in SQL. Each request is placed twice before its reply can begin."""

    condition: str
    parameters: tuple[object, ...]

    def narrowed(self, condition: str, *parameters: object) -> "_Turns":
        return _Turns(f"{self.condition} AND {condition}", (*self.parameters, *parameters))

    def having(self, **ids: UUID) -> "_Turns":
        return self.narrowed(" AND ".join(f"{column} = %s" for column in ids), *map(db_id, ids.values()))

    def newest(self, count: int) -> list[ProxiedTurn]:
        return _TURNS.where(f"{self.condition} ORDER BY created_at DESC LIMIT {count}", *self.parameters)

    def last(self) -> ProxiedTurn | None:
        return next(iter(self.newest(1)), None)


def words_digest(scope: Scope, text: str) -> UUID:
    return UUID(keyed_digest("proxied turn", f"{scope.id}:{plain(text)}")[:32])


def place_of(scope: Scope | None, chat: Chat, said: Sequence[str], now: datetime) -> Place:
    """`said` has the person's turns in the request, oldest first."""
    if scope is None:
        return _new(chat, None, now)
    *earlier, words = (words_digest(scope, text) for text in said[-COMPARED - 1 :])
    theirs = _Turns("scope_id = %s", (db_id(scope.id),))
    if chat.conversation:
        recent = theirs = theirs.having(conversation=conversation_digest(scope, chat.conversation))
    else:
        theirs = theirs.narrowed("chat IS NOT NULL")
        recent = theirs.narrowed("created_at > %s", db_value(ProxiedTurn, "created_at", now - SAME_SITTING))
    parent = _best_match(theirs.having(words=earlier[-1]).newest(CANDIDATES), earlier, chat) if earlier else None
    rivals = None
    if parent:
        same, rivals = theirs.having(parent=parent.id, words=words).last(), recent.having(parent=parent.id)
    elif chat.whole and chat.conversation and not earlier:
        rivals = theirs.narrowed("parent IS NULL")
        same = rivals.having(words=words).last()
    else:
        # Nothing shows an edit here: some applications send only the newest turn.
        same = (recent if chat.conversation else recent.having(words=words)).last()
        same = same if same and same.words == words and _is_still_open(same) else None
    if same:
        return Place(_name(chat, same), same, repeated=True)
    return _new(chat, parent, now, edited=rivals.last() if rivals else None)


def _new(chat: Chat, parent: ProxiedTurn | None, now: datetime, edited: ProxiedTurn | None = None) -> Place:
    own_id = None if chat.conversation else parent.chat if parent else uuid4()
    turn = ProxiedTurn(chat=own_id, parent=parent.id if parent else None, created_at=now)
    return Place(_name(chat, turn), turn, edited=edited)


def _name(chat: Chat, turn: ProxiedTurn) -> str:
    return chat.conversation or f"chat-{turn.chat}"


def _is_still_open(turn: ProxiedTurn) -> bool:
    """Tell whether the same words, with nothing before them, are this turn again. If it was removed, they are new."""
    record = turn.record
    in_use = record is not None and record.status == Status.ACTIVE and not record.withheld_spans
    return in_use and turn.parent is None and not ProxiedTurn.objects.filter(parent=turn.id).exists()


def _best_match(candidates: list[ProxiedTurn], earlier: Sequence[UUID], chat: Chat) -> ProxiedTurn | None:
    """Return the newest of the candidates whose ancestors go on matching the earlier turns for longest."""
    reached = {candidate: candidate for candidate in candidates}
    fallback = candidates[0] if candidates and chat.conversation else None
    for words in reversed(earlier[:-1]):
        if len(reached) < (2 if chat.conversation else 1):
            break
        listed, parents = id_list(turn.parent for turn in reached.values() if turn.parent)
        by_id = {turn.id: turn for turn in _TURNS.where(f"id IN ({listed}) AND words = %s", parents, db_id(words))}
        further = {candidate: by_id[turn.parent] for candidate, turn in reached.items() if turn.parent in by_id}
        if not further:
            # A chat that reached the proxy part of the way through has no earlier turns here to differ.
            return next((candidate for candidate, turn in reached.items() if turn.parent is None), fallback)
        reached, fallback = further, next(iter(further)) if chat.conversation else None
    # If the request shows the chat from its start, so must the match.
    starts = (candidate for candidate, turn in reached.items() if turn.parent is None and len(earlier) < COMPARED)
    return next(starts, next(iter(reached), None))
