"""The budget bar."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol


class Spending(Protocol):
    @property
    def reason(self) -> str: ...

    @property
    def tokens(self) -> int: ...


@dataclass(frozen=True)
class Share:
    """A stretch of the bar, in percent."""

    reason: str
    tokens: int
    start: float
    width: float


def shares(lines: Iterable[Spending], used: int, room: int | None) -> list[Share]:
    """One stretch for each reason. What no line accounts for is framing."""
    spent: Counter[str] = Counter()
    for line in lines:
        spent[line.reason] += line.tokens
    spent["framing"] = used - spent.total()
    whole = room or used
    found, start = [], 0
    for reason, tokens in (+spent).items():
        found.append(Share(reason, tokens, 100 * start / whole, 100 * tokens / whole))
        start += tokens
    return found
