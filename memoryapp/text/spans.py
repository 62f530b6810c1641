"""Stretches of a text, by their offsets: storing them, finding exact copies, and leaving them out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from memoryapp.text.sentences import sentence_spans, sentences

Span = tuple[int, int]
_WORD = re.compile(r"\w+")
# "Yes, thanks." is nobody's fact, and removing one must not reach every other.
SHORTEST_BYTES = 13


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def encode(spans: Iterable[Span]) -> str:
    """Write spans as "0-12,30-41", which is equal for equal spans in any database."""
    return ",".join(f"{start}-{end}" for start, end in merged(spans))


def decode(spans: str) -> list[Span]:
    return [(int(start), int(end)) for start, end in (span.split("-") for span in spans.split(",") if span)]


def around(text: str, spans: Iterable[Span]) -> list[str]:
    """Return the pieces of the text before, between and after the spans."""
    edges = [0, *(edge for span in merged(spans) for edge in span), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def without(text: str, spans: Iterable[Span]) -> str:
    """Return the text less the spans, or "" if no word is left."""
    kept, *rest = around(text, spans)
    for piece in rest:
        piece = piece.lstrip(" ")
        joins = not piece or piece[0] in ".,;:!?\n" or kept.endswith("\n")
        kept = kept.rstrip(" ") + ("" if joins else " ") + piece
    return kept.strip().lstrip(",; ") if _WORD.search(kept) else ""


def moved(span: Span, replaced: Sequence[Span], marker: str) -> Span:
    """Return where a span lies once a marker stands in place of each of the `replaced`, which are in order."""

    def place(offset: int, *, is_end: bool) -> int:
        shift = 0
        for start, end in replaced:
            if start + is_end <= offset < end + is_end:
                return start + shift + len(marker) * is_end
            shift += len(marker) - (end - start) if end <= offset else 0
        return offset + shift

    return place(span[0], is_end=False), place(span[1], is_end=True)


def enclosing(text: str, start: int, end: int) -> str:
    """Return the whole sentences that a span touches."""
    touched = [span for span in sentence_spans(text) if span[0] < end and start < span[1]]
    return text[touched[0][0] : touched[-1][1]] if touched else text


def is_distinct(text: str) -> bool:
    return len(text.encode()) >= SHORTEST_BYTES


class Copies:
    """Finds any of the sentences of some texts, word for word, in time linear in the text searched."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sentences = {
            tuple(_WORD.findall(sentence.casefold()))
            for text in texts
            for sentence in sentences(text)
            if is_distinct(sentence)
        } - {()}
        self._lengths: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for words in self._sentences:
            self._lengths[words[:2]].add(len(words))

    def __bool__(self) -> bool:
        return bool(self._sentences)

    def in_text(self, text: str) -> list[Span]:
        return merged(self._spans(text))

    def _spans(self, text: str) -> Iterator[Span]:
        found = list(_WORD.finditer(text))
        words = tuple(word[0].casefold() for word in found)
        for at, first in enumerate(found):
            for length in (*self._lengths.get(words[at : at + 2], ()), *self._lengths.get(words[at : at + 1], ())):
                if at + length <= len(words) and words[at : at + length] in self._sentences:
                    end = found[at + length - 1].end()
                    yield first.start(), end + text.startswith((".", "!", "?", "。"), end)
