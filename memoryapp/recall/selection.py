"""Choosing a context's records. Search only suggests them: the database has the last word on each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Unprocessable
from memoryapp.access.usable import About, UnusableReasons, unusable_reasons
from memoryapp.common.choices import Kind, Omission, Reason, Status
from memoryapp.models import Record, Revision, Scope
from memoryapp.recall.budget import Budget
from memoryapp.records import prompt
from memoryapp.records.precedence import Ruling, claim_of, settle
from memoryapp.records.prompt import Frame
from memoryapp.records.queries import by_column, by_ids
from memoryapp.search.later import Bearing
from memoryapp.search.ranking import Hit
from memoryapp.text import normalise

LARGEST_FETCH = 1000
# Long shots come only for this many of the best matches, which the answer most likely rests on.
LEADING = 2


class Selector:
    """The records of one context, as they are chosen from `scopes` in order of priority."""

    def __init__(
        self,
        actor: Actor,
        scopes: Sequence[Scope],
        request: About,
        frame: Frame,
        budget_tokens: int | None,
        now: datetime,
    ) -> None:
        self.actor = actor
        self.scope_ids = {scope.id for scope in scopes}
        self.request = request
        self.now = now
        self.budget = Budget(budget_tokens, frame.tokens)
        self.frame = frame
        # Those to be marked as said later than another on the same subject.
        self.later: set[UUID] = set()
        # Gives what was said later on a record's subject, oldest first.
        self.followers: Callable[[UUID], dict[UUID, Bearing]] = lambda record_id: {}
        self.may_follow: Callable[[Record], bool] = lambda record: True
        self.records: dict[UUID, Record] = {}
        self.lines: dict[UUID, str] = {}
        self.gaps: list[tuple[int, str]] = []
        self._leading: set[UUID] = set()
        self._given: dict[UUID, Revision] = {}
        self._loaded: set[UUID] = set()
        self._reasons: UnusableReasons = {}
        self._rulings: dict[str, Ruling] = {}

    def require(self, ids: Sequence[UUID]) -> None:
        """Take these whatever they cost and whatever outranks them, or refuse the whole recall."""
        self.load(ids)
        if missing := [each for each in ids if not self.is_usable(each) or self.records[each].kind == Kind.MESSAGE]:
            raise Conflict(
                "A required record cannot be used: it is missing, changed, out of date or for another subject.",
                code="required_unavailable",
                field="required",
                ids=missing,
            )
        self.budget.force(self.costs(ids), Reason.REQUIRED)
        for record_id in ids:
            if record_id in (group := self._comes_as(record_id)):
                self.budget.force(self.costs(group), Reason.REQUIRED)
        if self.budget.overflowing:
            raise Unprocessable(
                f"The required records need {self.budget.tokens} tokens, and the budget is {self.budget.limit}.",
                code="required_overflow",
                field="budget_tokens",
                needed_tokens=self.budget.tokens,
            )

    def take(
        self, hits: Iterable[Hit], reason: Reason, limit: int | None = None, wanted: Callable[[Hit], bool] | None = None
    ) -> None:
        """Take the first `limit` usable hits that fit, naming those passed over on the way."""
        room = limit
        for place, hit in enumerate(self._loading(hits, limit) if limit != 0 else ()):
            if place < LEADING and reason in (Reason.RELEVANT, Reason.HISTORY):
                self._leading.add(hit.id)
            if hit.id not in self._reasons:
                continue
            if choice := self.budget.chosen.get(hit.id):
                self._accompany(hit.id)
                if choice.reason == Reason.LATER:
                    # It has come already, and now earns a place of its own.
                    self.budget.chosen[hit.id] = replace(choice, reason=reason, score=hit.score)
                    if room is not None and (room := room - 1) == 0:
                        return
                continue
            if wanted and not wanted(hit):
                continue
            if fault := self._reasons[hit.id]:
                self.budget.omit(hit.id, fault)
                if fault == Omission.WITHHELD:
                    # The words that were taken back may be all that the query has in common with their successor.
                    self._accompany(hit.id)
                continue
            group = self._comes_as(hit.id)
            if hit.id not in group:
                self.budget.omit(hit.id, Omission.OUTRANKED)
            coming = [each for each in group if each not in self.budget.chosen and each not in self.budget.omitted]
            if room is not None and len(coming) > room:
                for record_id in coming:
                    self.budget.omit(record_id, Omission.OVER_BUDGET)
                continue
            self._offer(coming, reason, hit.score)
            if room is not None and (room := room - len(coming)) == 0:
                return

    def bring(self, ids: Sequence[UUID]) -> set[UUID]:
        """Take these, which are oldest first, marked as said later. Return those that there is no room for."""
        self.load(ids)
        usable = [record_id for record_id in ids if self._may_come(record_id)]
        new = [record_id for record_id in usable if record_id not in self.budget.chosen]
        for record_id in reversed(usable):
            if record_id not in self.later:
                self._mark_later(record_id)
        self.budget.move_to_end(record_id for record_id in new if record_id in self.budget.chosen)
        return set(new).difference(self.budget.chosen)

    def _may_come(self, record_id: UUID) -> bool:
        usable = self.is_usable(record_id) and self._comes_as(record_id) == [record_id]
        return usable and (record_id in self.budget.chosen or self.may_follow(self.records[record_id]))

    def _mark_later(self, record_id: UUID) -> None:
        self.later.add(record_id)
        cost = self.costs([record_id])
        chosen = record_id in self.budget.chosen
        if not (self.budget.reprice(record_id, cost[record_id]) if chosen else self.budget.offer(cost, Reason.LATER)):
            self.later.remove(record_id)
            self.costs([record_id])

    def _bring_followers(self, record_id: UUID, least: Bearing) -> bool:
        """Take what was said later on a record's subject. Return False if one that may replace it does not fit."""
        followers = {later: bearing for later, bearing in self.followers(record_id).items() if bearing >= least}
        left_out = self.bring(list(followers)) if followers else ()
        return all(followers[follower] != Bearing.RIVAL for follower in left_out)

    def _accompany(self, record_id: UUID) -> None:
        """Bring a record's followers and, if it is chosen, put it before them."""
        if followers := self.followers(record_id):
            self._bring_followers(record_id, Bearing.LONG_SHOT if record_id in self._leading else Bearing.LIKELY)
            if record_id in self.budget.chosen:
                self.budget.move_before(record_id, followers)

    def _offer(self, ids: Sequence[UUID], reason: Reason, score: float | None) -> None:
        """Offer records after their followers, so that the later words win where both do not fit."""
        followed = [record_id for record_id in ids if self.followers(record_id)]
        accompanied = [self._bring_followers(record_id, Bearing.LIKELY) for record_id in followed]
        if not all(accompanied):
            for record_id in ids:
                self.budget.omit(record_id, Omission.OVER_BUDGET)
        elif self.budget.offer(self.costs(ids), reason, score):
            for record_id in followed:
                self._accompany(record_id)

    def with_followers(self, hits: Iterable[Hit]) -> list[UUID]:
        return [record_id for hit in hits for record_id in (hit.id, *self.followers(hit.id))]

    def conflicts(self) -> list[list[UUID]]:
        rulings = self._rulings.values()
        return [each.winners for each in rulings if each.conflict and each.winners[0] in self.budget.chosen]

    def is_usable(self, record_id: UUID) -> bool:
        return self._reasons.get(record_id, Omission.STALE) is None

    def may_name(self, record_id: UUID) -> bool:
        return record_id in self._reasons

    def fault(self, record_id: UUID) -> Omission | None:
        return self._reasons[record_id]

    def given(self, record_id: UUID) -> Revision:
        """Return a record's words as the context gives them. Looking for credentials in them is done once."""
        if (revision := self._given.get(record_id)) is None:
            revision = self._given[record_id] = self.records[record_id].given
        return revision

    def costs(self, ids: Iterable[UUID]) -> dict[UUID, int]:
        costs = {}
        for record_id in ids:
            record, later = self.records[record_id], bool(self.later) and record_id in self.later
            line = self.lines[record_id] = self.frame.line(record, self.given(record_id), later=later)
            costs[record_id] = prompt.line_tokens(line)
        return costs

    def load(self, ids: Iterable[UUID]) -> None:
        """Read these records, and settle precedence among all that share a key with one of them."""
        if new := [each for each in ids if each not in self._loaded]:
            self._loaded.update(new)
            found = self._admit(by_ids(new).values())
            self._settle({key for record in found if (key := self._key(record)) and key not in self._rulings})

    def _loading(self, hits: Iterable[Hit], expected: int | None) -> Iterator[Hit]:
        remaining, size = iter(hits), expected or LARGEST_FETCH
        while page := list(islice(remaining, size)):
            self.load(self.with_followers(page))
            yield from page
            size = min(2 * size + 10, LARGEST_FETCH)

    def _admit(self, records: Iterable[Record]) -> list[Record]:
        """Note why any of these is unusable, and return the others."""
        here = [record for record in records if record.scope_id in self.scope_ids]
        self.records.update((record.id, record) for record in here)
        self._reasons.update(unusable_reasons(self.actor, here, self.now, self.request))
        return [record for record in here if self.is_usable(record.id)]

    def _settle(self, keys: set[str]) -> None:
        if not keys:
            return
        subjects = {None, self.request.applies_to}
        key_digests = [
            normalise.key_digest(scope, key, subject)
            for scope in self.scope_ids
            for key in keys
            for subject in subjects
        ]
        rivals = [each for each in by_column("key_digest", filter(None, key_digests)) if each.status == Status.ACTIVE]
        claims = defaultdict(list)
        for record in self._admit(rivals):
            if key := self._key(record):
                claims[key].append(claim_of(record))
        self._rulings.update((key, settle(theirs)) for key, theirs in claims.items())

    def _key(self, record: Record) -> str | None:
        return None if record.kind == Kind.MESSAGE else record.current.key

    def _comes_as(self, record_id: UUID) -> list[UUID]:
        """Return what comes for this record: itself, with its equals if they differ, or else what outranks it."""
        key = self._key(self.records[record_id])
        if key is None:
            return [record_id]
        ruling = self._rulings[key]
        if ruling.conflict:
            return ruling.winners
        return [record_id] if record_id in ruling.winners else ruling.winners[:1]
