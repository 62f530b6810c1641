"""The budget bar."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Share:
    """A stretch of the bar, in percent."""

    reason: str
    tokens: int
    start: float
    width: float


def shares(costs: Iterable[tuple[str, int]], used: int, room: int | None) -> list[Share]:
    """Divide the bar by reason. Tokens that no record accounts for are framing."""
    spent: Counter[str] = Counter()
    for reason, tokens in costs:
        spent[reason] += tokens
    spent["framing"] = used - spent.total()
    width = room or used
    found, start = [], 0
    for reason, tokens in (+spent).items():
        found.append(Share(reason, tokens, 100 * start / width, 100 * tokens / width))
        start += tokens
    return found
