"""Reading a stored turn among the turns before it, and screening what is found in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from accounts.actor import Actor
from memoryapp.access.usable import usable
from memoryapp.changes import fingerprints
from memoryapp.common.choices import Change, Kind, Origin
from memoryapp.extraction import own_words
from memoryapp.extraction.found import OFF, FoundFact
from memoryapp.extraction.own_words import Reading, Setting
from memoryapp.models import Record, Revision
from memoryapp.records.guards import CLOCK_SKEW
from memoryapp.search import topics
from memoryapp.text import authorship, spans
from memoryapp.text.requests import request_in
from memoryapp.text.sentences import sentences
from memoryapp.text.terms import words

TURNS_BEFORE = 4
# A role play that nobody ends is over after a silence this long.
PLAY_LAPSES = timedelta(hours=6)
_ANYONE = ({"user"}, {"human"}, {"me"})


@dataclass(frozen=True)
class ReadTurn:
    turn: Record
    # The usable turns just before it, oldest first.
    before: list[Record]
    reading: Reading
    facts: list[FoundFact]


class TurnReader:
    """Reads one scope's turns, oldest first."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        # Whether a role play was on when each of these turns was said.
        self._playing: dict[UUID, bool] = {}

    def read(self, turn: Record, now: datetime) -> ReadTurn:
        if not usable(self.actor, [turn], now):
            return ReadTurn(turn, [], Reading("", reasons=["withheld"]), [])
        if not self._is_owners(turn):
            return ReadTurn(turn, [], Reading("", reasons=["other_speaker"]), [])
        nearest = list(_before(turn).exclude(head__origin=Origin.SOURCE).select_related("head")[:TURNS_BEFORE])
        before = [other for other in usable(self.actor, nearest, now) if self._may_lend(other)]
        answered = bool(before) and before[0] is nearest[0] and before[0].current.origin == Origin.MODEL
        last = next((other for other in nearest if other.current.origin == Origin.PERSON), None)
        previous = [last] if last and last in before else []
        setting = Setting(
            playing=self._is_playing(turn),
            reply=before[0].given.text if answered else "",
            previous=previous[0].given.text if previous else "",
        )
        reading = own_words.read(turn.given.text, setting)
        facts = [
            FoundFact(fact.span, fact.text, fact.said, fact.kind, earlier=previous if fact.continues else ())
            for fact in reading.facts
        ]
        return ReadTurn(turn, before[::-1], reading, facts)

    def _is_owners(self, turn: Record) -> bool:
        """Tell whether the turn's speaker is the owner: "Ana" is, for the handle ana.ruiz."""
        named, handle = set(words(turn.current.speaker or "")), set(words(self.actor.require_person().handle))
        return named <= handle or handle <= named or named in _ANYONE

    def _may_lend(self, turn: Record) -> bool:
        if turn.current.origin != Origin.PERSON:
            return True
        return turn.extraction != OFF and self._is_owners(turn) and not request_in(turn.given.text)

    def _is_playing(self, turn: Record) -> bool:
        theirs = _before(turn).filter(head__origin=Origin.PERSON).values_list("id", "head__text", "head__said_at")
        playing, after = False, turn.current.said_at
        for turn_id, text, said_at in theirs.iterator(chunk_size=100):
            if after - said_at > PLAY_LAPSES:
                break
            begins = authorship.plays_after(text, playing=self._playing.get(turn_id, False))
            if begins or turn_id in self._playing or not authorship.plays_after(text, playing=True):
                playing = begins
                break
            after = said_at
        self._playing[turn.id] = playing
        return playing


def _before(turn: Record) -> QuerySet[Record]:
    chat = Record.objects.filter(scope_id=turn.scope_id, conversation=turn.conversation, kind=Kind.MESSAGE)
    earlier = chat.filter(position__lt=turn.position, head__isnull=False).order_by("-position")
    return earlier if turn.conversation else earlier.none()


def refusal(fact: FoundFact, turn: Record, excluded: Sequence[str]) -> str | None:
    """Return why a fact must not be kept: its topic is excluded, or its words were removed after they were said."""
    if excluded and any(not found.isdisjoint(excluded) for found in topics.topics_of(_wordings(fact, turn))):
        return "excluded_topic"
    return "previously_removed" if was_removed(fact, turn) else None


def was_removed(fact: FoundFact, turn: Record) -> bool:
    whole = spans.enclosing(turn.given.text, *fact.span)
    for removed in fingerprints.removed_at(turn.scope_id, {*_wordings(fact, turn), whole}).values():
        said_anew = turn.created_at > removed and turn.current.said_at > removed - CLOCK_SKEW
        if not said_anew and not _corrected_by_an_earlier_turn(turn, removed):
            return True
    return False


def _wordings(fact: FoundFact, turn: Record) -> list[str]:
    return list(dict.fromkeys([fact.text, *sentences(fact.text), turn.given.text[slice(*fact.span)]]))


def _corrected_by_an_earlier_turn(turn: Record, when: datetime) -> bool:
    """Let a later turn undo an earlier one's correction: desk 4, 9, then 4 again, all before the jobs ran."""
    return Revision.objects.filter(
        record__scope_id=turn.scope_id,
        change=Change.CORRECTED,
        created_at=when,
        version__isnull=False,
        editor=None,
        said_at__lte=turn.current.said_at,
        dependencies__parent__position__lt=turn.position,
    ).exists()
