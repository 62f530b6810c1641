"""The judge's view of a provider's summary and of its citations. It is slow, so hold no lock. It decides nothing."""

import heapq
from collections.abc import Iterator, Mapping

from memoryapp.llm import judge
from memoryapp.records import support
from memoryapp.text import checks
from memoryapp.text.checks import Original, Qualifier
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import gist

PASSED, LOST, NO_JUDGE, UNREADABLE = "passed", "lost", "no_judge", "unreadable"
# A qualification counts as kept if the judge finds that likelier than not.
LEAST_KEPT = 0.5
PREMISE_SENTENCES = 3
LIMITING = (Qualifier.CONDITION, Qualifier.END, Qualifier.EXCEPTION, Qualifier.HEDGE, Qualifier.OCCASION)


def check_summary(text: str, sources: Mapping[str, Original]) -> tuple[str, list[str]]:
    """Return the finding, and the names of the sources whose qualifications the summary lost or left out."""
    summary, whole, ready = Original(text), plain(text), judge.available()
    terms = {sentence: gist(sentence) for sentence in summary.statements}
    lost, unread = [], False
    for name, source in sources.items():
        for statement in _qualified(source):
            wanted = gist(statement)
            nearest = heapq.nlargest(PREMISE_SENTENCES, terms, key=lambda sentence: len(terms[sentence] & wanted))
            told = " ".join(sentence for sentence in terms if sentence in nearest and terms[sentence] & wanted)
            if plain(statement).rstrip(".") in whole:
                continue
            readable = judge.reads(statement) and judge.reads(told or text)
            unread |= not readable
            if readable and not _keeps(told, statement, source, ask=ready):
                lost.append(name)
                break
    return LOST if lost else NO_JUDGE if not ready else UNREADABLE if unread else PASSED, lost


def _qualified(source: Original) -> Iterator[str]:
    yield from (each for each in source.statements if any(kind.stated_in(each) for kind in LIMITING))
    yield from source.declared


def _keeps(told: str, statement: str, source: Original, *, ask: bool) -> bool:
    """The word lists come first, as the judge tends to read past a dropped condition."""
    if not told or checks.drops_qualification(told, [], [Original(statement, speaker=source.speaker)]):
        return False
    return not ask or judge.scores([(told, statement)])[0].entailment >= LEAST_KEPT


def check_citation(sentence: str, source: Original) -> tuple[str, float | None]:
    """Say whether the record supports the sentence, with the judge's score if it was asked."""
    if not judge.available():
        return NO_JUDGE, None
    found = support.check(sentence, [], [source], vouched=True)
    if found.judge_score is None and not source.has_sentence(sentence):
        return UNREADABLE, None
    if found.flags:
        return "unsupported", found.judge_score
    return LOST if checks.drops_qualification(sentence, [], [source]) else "supported", found.judge_score
