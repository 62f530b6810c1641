"""Recognising the messages of a transcript that were sent before."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from memoryapp.models import Scope
from memoryapp.records.turns import Turn
from memoryapp.scopes.guards import conversation_digest
from memoryapp.text.normalise import plain

# How many messages of its own, such as a recap, an application may put before a window of the transcript.
LONGEST_PREAMBLE = 2
# How many turns a message may gain between two sendings, and still be known as the same one.
LONGEST_GROWTH = 20


@dataclass(frozen=True)
class Mark:
    """What a message is recognised by: digests of its content and of its id, and its time."""

    content: UUID
    given_id: UUID | None
    at: datetime | None

    def may_be(self, other: "Mark") -> bool:
        pairs = [(self.given_id, other.given_id), (self.at, other.at)]
        return self.content == other.content and all(None in pair or pair[0] == pair[1] for pair in pairs)


def _in_runs(offered: Sequence[Mark], known: dict[int, Mark], length: int) -> dict[int, int]:
    """Match runs of messages that were sent before in the same order. An edit or a regenerated answer breaks a run."""
    starts: dict[tuple[UUID, ...], list[int]] = defaultdict(list)
    for ordinal in sorted(known):
        if ordinal + 1 in known:
            starts[known[ordinal].content, known[ordinal + 1].content].append(ordinal)
    found: dict[int, int] = {}
    index = after = 0
    while index < len(offered) and after < length and (found or index <= LONGEST_PREAMBLE):
        opening = tuple(mark.content for mark in offered[index : index + 2])
        named = index > 0 and (offered[index].given_id or offered[index].at)
        best, best_start = 0, 0
        for start in () if named else (*starts.get(opening, ()), length - 1):
            if min(len(offered) - index, length - start) <= best:
                break
            run = _run(offered, index, known, start) if start >= after else 0
            signs = (run > 1, start + run == length)
            if run > best and (any(signs) if found or index == 0 else all(signs)):
                best, best_start = run, start
        found |= {index + step: best_start + step for step in range(best)}
        index, after = index + max(best, 1), best_start + best if best else after
    return found


def _run(offered: Sequence[Mark], index: int, known: dict[int, Mark], start: int) -> int:
    run = 0
    while index + run < len(offered) and start + run in known and offered[index + run].may_be(known[start + run]):
        run += 1
    return run


def repeats(offered: Sequence[Mark], known: dict[int, Mark], length: int) -> dict[int, int]:
    """Map the index of each offered message that was sent before to its ordinal among the `length` that were.

    The same content with the same id or time settles it. Without those, a run must continue to the conversation's
    end, or match two messages in a row: one "yes" is not the "yes" of ten turns ago.
    """
    found = _in_runs(offered, known, length)
    by_id = {(mark.content, mark.given_id): ordinal for ordinal, mark in known.items() if mark.given_id}
    by_time: dict[tuple[UUID, datetime | None], int] = {
        (mark.content, mark.at): ordinal for ordinal, mark in known.items() if mark.at
    }
    for index, mark in enumerate(offered):
        timed = by_time.get((mark.content, mark.at))
        if mark.given_id and (mark.content, mark.given_id) in by_id:
            found[index] = by_id[mark.content, mark.given_id]
        elif timed is not None and mark.may_be(known[timed]):
            found[index] = timed
    return found


def content_digest(scope: Scope, conversation: str, turns: Sequence[Turn]) -> UUID:
    """Digest a message's turns, so that it is recognised when it is sent again."""
    said = [(turn.role, plain(turn.text), turn.value, *filter(None, [turn.speaker])) for turn in turns]
    return conversation_digest(scope, conversation, said)


def without_shared_ids(offered: Sequence[Mark]) -> list[Mark]:
    """Drop each id that different messages share, since it identifies none of them."""
    contents: dict[UUID | None, set[UUID]] = defaultdict(set)
    for mark in offered:
        contents[mark.given_id].add(mark.content)
    return [replace(mark, given_id=None) if len(contents[mark.given_id]) > 1 else mark for mark in offered]


def added_turns(scope: Scope, conversation: str, turns: list[Turn], earlier: Collection[UUID]) -> list[Turn]:
    """Return the turns that a message has gained since it had one of the `earlier` digests, or else all of them.

    Vercel's SDK adds a tool's result, and the reply to it, to the message that made the call.
    """
    for count in range(len(turns) - 1, 0, -1)[:LONGEST_GROWTH]:
        if content_digest(scope, conversation, turns[:count]) in earlier:
            return turns[count:]
    return turns
