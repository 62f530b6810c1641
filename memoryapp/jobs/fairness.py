"""The order in which waiting work is started: tenants take turns, and so do the people within each."""

from collections import Counter, deque
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Whose(NamedTuple):
    tenant: Hashable = None
    person: Hashable = None


class FairQueue(Generic[T]):
    """One person's work keeps its order. The caller holds a lock."""

    def __init__(self, most_each: int) -> None:
        self._most_each = most_each
        # Both levels are in the order of their next turns.
        self._waiting: dict[Hashable, dict[Hashable, deque[T]]] = {}
        self._running: Counter[Hashable] = Counter()

    def add(self, whose: Whose, work: T) -> None:
        self._waiting.setdefault(whose.tenant, {}).setdefault(whose.person, deque()).append(work)

    def start(self) -> T | None:
        """Take the next work of the tenant that has least running, unless it has all that one tenant may."""
        if not self._waiting:
            return None
        tenant = min(self._waiting, key=self._running.__getitem__)
        if self._running[tenant] >= self._most_each:
            return None
        people = self._waiting.pop(tenant)
        theirs = people.pop(person := next(iter(people)))
        work = theirs.popleft()
        if theirs:
            people[person] = theirs
        if people:
            self._waiting[tenant] = people
        self._running[tenant] += 1
        return work

    def end(self, whose: Whose) -> None:
        """Count work as ended. Its tenant goes behind those that came while it ran."""
        self._running -= Counter([whose.tenant])
        if whose.tenant in self._waiting:
            self._waiting[whose.tenant] = self._waiting.pop(whose.tenant)
