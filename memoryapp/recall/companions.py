"""What comes with the records that a search finds: the person's profile, and their later words on the same subject."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from uuid import UUID

from memoryapp.common.choices import Omission, Reason
from memoryapp.models import Scope
from memoryapp.recall.selection import Selector
from memoryapp.search import later, profile, topics
from memoryapp.search.indexes import ScopeIndex, index_of
from memoryapp.search.later import Bearing
from memoryapp.search.ranking import Hit, Ranking
from memoryapp.search.statements import Stated
from memoryapp.text.constraints import asks_for_everything

PROFILE_TOKENS, PROFILE_SHARE = 250, 0.4
# About as many short lines as fit that budget. The rest are not read.
PROFILE_RECORDS = 12
CONSTRAINT_TURNS = 3


@dataclass(frozen=True)
class Companions:
    """Suggestions from the index of the person's own scope. As with any hit, the database has the last word."""

    index: ScopeIndex
    profile: list[Hit]
    # Turns that state a constraint which this request needs, and that no memory stands for.
    constraint_turns: list[Hit]
    # The latest changes to what the query asks about.
    changes: list[UUID]
    _followers: dict[int, dict[UUID, Bearing]] = field(default_factory=dict)

    @classmethod
    def find(cls, scope: Scope, query: str, ranking: Ranking, *, handle: str, applies_to: str | None) -> "Companions":
        """Take no database lock around this: a process's first call may learn the topics."""
        index = index_of(scope)
        if index.statements:
            topics.warm_up()
        with index.lock:
            memories, turns = profile.needed(index.statements, ranking.vector)
            changes = later.answering(index.statements, query, ranking.vector)
            drawn_from = set(map(index.statements.source, memories)) if turns else set()

        def fits(stated: Stated) -> bool:
            # What another speaker says of themselves is no constraint of this person's.
            theirs = stated.speaker in (None, handle) or not (stated.turn or (stated.spoken and _of_oneself(stated)))
            return stated.applies_to in (None, applies_to) and theirs

        turns = [turn for turn in turns if fits(turn) and turn not in drawn_from]
        standing = _hits(islice(filter(fits, memories), PROFILE_RECORDS))
        return cls(index, standing, _hits(turns[:CONSTRAINT_TURNS]), [stated.id for stated in changes if fits(stated)])

    def followers(self, record_id: UUID) -> dict[UUID, Bearing]:
        """Return what was said later on a record's subject, oldest first."""
        if (known := self._followers.get(record_id.int)) is None:
            with self.index.lock:
                stated = self.index.statements.get(record_id, episodes=False)
                found = later.followers(self.index.statements, stated) if stated else {}
            known = self._followers[record_id.int] = {follower.id: bearing for follower, bearing in found.items()}
        return known

    def take_profile(self, selection: Selector) -> list[UUID]:
        """Take the constraints that fit the profile's budget. Return the others, which may yet come as relevant."""
        budget = selection.budget
        omitted = set(budget.omitted)
        with budget.capped(min(PROFILE_TOKENS, int(budget.limit * PROFILE_SHARE)) if budget.limit else PROFILE_TOKENS):
            selection.take(self.profile, Reason.PROFILE, wanted=lambda hit: selection.is_usable(hit.id))
        left_out = [key for key, why in budget.omitted.items() if key not in omitted and why == Omission.OVER_BUDGET]
        for record_id in left_out:
            del budget.omitted[record_id]
        return left_out

    def adjusted(self, ranking: Ranking, query: str) -> Ranking:
        """Leave captured preferences to the profile, and answer "What do you know about me?" with a spread."""
        preferences = list(ranking.preferences)
        with self.index.lock:
            stated = [self.index.statements.get(hit.id) for hit in preferences]
        written = [hit for hit, its in zip(preferences, stated, strict=True) if not (its and its.captured_preference)]
        ranking = replace(ranking, preferences=written)
        if not asks_for_everything(query):
            return ranking
        with self.index.lock:
            memories, turns = (profile.spread(self.index.statements, turns=turns) for turns in (False, True))
        return replace(ranking, relevant=_hits(memories), turns=_hits(turns))


def _hits(statements: Iterable[Stated]) -> list[Hit]:
    return [Hit(stated.id, None) for stated in statements]


def _of_oneself(stated: Stated) -> bool:
    return profile.ONESELF.search(stated.text) is not None or stated.text.startswith(f"{stated.speaker}:")
