"""Counts tokens with no tokenizer, erring on the high side, and fits texts to a number of them."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from memoryapp.text.sentences import sentence_spans

# One token each: up to six letters of a word, two capitals or two digits, a line break, or any other sign.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|[ \t]{2,8}|[!-~\t\n]")
# Letters mixed with digits, as in ids and hashes, split far more finely than words do.
_DIGIT_AT_LETTER = re.compile(r"[0-9][A-Za-z]{2}")
_LONGEST_TOKEN = 8
T = TypeVar("T")


def estimate(text: str) -> int:
    """Estimate how many tokens a model reads. Joining two texts with a line break costs at most one more."""
    plain = len(_PIECE.findall(text)) + len(_DIGIT_AT_LETTER.findall(text))
    if text.isascii():
        return plain
    # Beyond ASCII, the bytes after each character's first: one for Cyrillic, two for Chinese, three for an emoji.
    return plain + len(text.encode(errors="surrogatepass")) - len(text)


def in_json(text: str) -> int:
    """Estimate the tokens of a text that is sent as a JSON string."""
    return estimate(json.dumps(text, ensure_ascii=False))


def pieces(text: str, room: int, cost: Callable[[str], int] = in_json) -> Iterator[str]:
    """Cut a text into pieces that each cost at most `room`: between sentences if possible, or else between words."""
    while len(text) > room * _LONGEST_TOKEN or cost(text) > room:
        lengths = range(1, min(len(text), room * _LONGEST_TOKEN))
        head = text[: bisect(lengths, room, key=lambda length: cost(text[:length])) or 1]
        ends = [end for _, end in sentence_spans(head)][:-1]
        cut = ends[-1] if ends else head.rfind(" ", 1) + 1 or len(head)
        yield text[:cut]
        text = text[cut:]
    yield text


def batches(items: Iterable[T], room: int, most: int, cost: Callable[[T], int]) -> list[list[T]]:
    """Group items in order, so that a batch has at most `most` of them and costs at most `room`."""
    made: list[list[T]] = []
    left = 0
    for item in items:
        size = cost(item)
        if not made or size > left or len(made[-1]) == most:
            made.append([])
            left = room
        made[-1].append(item)
        left -= size
    return made
