"""Filling a context within its token budget, and accounting for what stays out."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from uuid import UUID

from memoryapp.common import limits
from memoryapp.common.choices import Omission, Reason


@dataclass(frozen=True)
class Choice:
    reason: Reason
    score: float | None
    tokens: int


@dataclass
class Budget:
    limit: int | None
    # It starts at what the frame costs.
    spent: int
    chosen: dict[UUID, Choice] = field(default_factory=dict)
    omitted: dict[UUID, Omission] = field(default_factory=dict)

    @property
    def tokens(self) -> int:
        return self.spent if self.chosen else 0

    @property
    def overflowing(self) -> bool:
        return self.limit is not None and self.tokens > self.limit

    def force(self, costs: Mapping[UUID, int], reason: Reason, score: float | None = None) -> None:
        for record_id, tokens in costs.items():
            if record_id not in self.chosen:
                self.chosen[record_id] = Choice(reason, score, tokens)
                self.omitted.pop(record_id, None)
                self.spent += tokens

    def offer(self, costs: Mapping[UUID, int], reason: Reason, score: float | None = None) -> bool:
        """Take all of these records if they fit together, or else none."""
        needed = sum(tokens for record_id, tokens in costs.items() if record_id not in self.chosen)
        if self.limit is not None and self.spent + needed > self.limit:
            for record_id in costs:
                self.omit(record_id, Omission.OVER_BUDGET)
            return False
        self.force(costs, reason, score)
        return True

    def reprice(self, record_id: UUID, tokens: int) -> bool:
        """Change what a chosen record costs, if that fits."""
        choice = self.chosen[record_id]
        fits = self.reserve(tokens - choice.tokens)
        if fits:
            self.chosen[record_id] = replace(choice, tokens=tokens)
        return fits

    @contextmanager
    def capped(self, tokens: int | None) -> Iterator[None]:
        """Let the block spend no more than this."""
        whole = self.limit
        if tokens is not None:
            self.limit = self.spent + tokens if whole is None else min(whole, self.spent + tokens)
        yield
        self.limit = whole

    def move_before(self, record_id: UUID, others: Collection[UUID]) -> None:
        """Put a chosen record before the first of these others, unless it is so already."""
        order = list(self.chosen)
        first = next(place for place, chosen in enumerate(order) if chosen in others or chosen == record_id)
        self.move_to_end([record_id, *(chosen for chosen in order[first:] if chosen != record_id)])

    def reserve(self, tokens: int) -> bool:
        """Spend on something that is no record, if it fits."""
        fits = self.limit is None or self.spent + tokens <= self.limit
        self.spent += tokens if fits else 0
        return fits

    def move_to_end(self, ids: Iterable[UUID]) -> None:
        for record_id in ids:
            self.chosen[record_id] = self.chosen.pop(record_id)

    def omit(self, record_id: UUID, why: Omission) -> None:
        if record_id not in self.chosen:
            self.omitted.setdefault(record_id, why)

    def named_omissions(self) -> list[tuple[UUID, Omission]]:
        """List the omissions that a context names, preferring usable records that lost to the budget or a rival."""
        usable = (Omission.OVER_BUDGET, Omission.OUTRANKED)
        kept = set(sorted(self.omitted, key=lambda each: self.omitted[each] not in usable)[: limits.OMISSIONS])
        return [(record_id, why) for record_id, why in self.omitted.items() if record_id in kept]
