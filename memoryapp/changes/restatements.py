"""Finding the sentences that state a fact."""

from collections.abc import Iterator, Sequence

from memoryapp.changes.matches import Basis, Fact, Match
from memoryapp.models import Record, Scope
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import gist, sentence_spans, sentences


def stating(scope: Scope, facts: Sequence[Fact], *, models: bool, since: int = -1) -> list[Match]:
    """Find the sentences of a scope that state these facts, in records whose `seq` is above `since`.

    Without `models` nothing is embedded or judged, so that it can run under a lock.
    """
    records = scope.records.filter(seq__gt=since, head__isnull=False).exclude(status="erased")
    others = records.exclude(id__in=[fact.record for fact in facts]).select_related("head")
    return [match for record in others for match in _in(record, facts, Basis.MEANING, 1)]


def in_sources(facts: Sequence[Fact], turns: Sequence[Record], *, models: bool) -> list[Match]:
    """Find what states the facts in turns that they were drawn from. Every turn gives a match, if only of all of it."""
    matches = []
    for turn in turns:
        entire = Match(turn.id, turn.version, 0, len(turn.current.text), facts[0].record, Basis.SOURCE)
        matches += list(_in(turn, facts, Basis.SOURCE, 0.5)) or [entire]
    return matches


def in_replies(facts: Sequence[Fact], replies: Sequence[tuple[Record, str]], *, models: bool) -> list[Match]:
    """Find what may draw on the facts in replies that were given them. Each comes with the words that it answered."""
    return [match for reply, _ in replies for match in _in(reply, facts, Basis.REPLY, 0.01)]


def same_fact(one: str, other: str, *, models: bool) -> bool:
    return gist(one) == gist(other)


def _in(record: Record, facts: Sequence[Fact], basis: Basis, share: float) -> Iterator[Match]:
    text = record.current.text
    for start, end in sentence_spans(text):
        said = text[start:end]
        for fact in facts:
            old, kept = gist(fact.text), gist(fact.corrected or "")
            exact = plain(said) in {*map(plain, sentences(fact.text))} - {*map(plain, sentences(fact.corrected or ""))}
            if exact or ((old - kept) & gist(said) and len(old & gist(said)) >= share * len(old)):
                yield Match(record.id, record.version, start, end, fact.record, Basis.EXACT if exact else basis)
                break
