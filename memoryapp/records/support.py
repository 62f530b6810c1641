"""Whether a model's text follows from its sources: by being their own words, or else in the judge's view."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoryapp.llm import judge
from memoryapp.text import checks
from memoryapp.text.checks import Original
from memoryapp.text.sentences import gist, sentences

UNSUPPORTED = "unsupported"
DOUBTED = "doubted"

# Chosen on the tuning half of benchmarks/write_cases/retellings.
LEAST_SCORE = 0.9
# The judge is asked about this many sentences of a text, each short enough, with its premise, to be read whole.
JUDGED_SENTENCES = 50
SENTENCE_CHARS = 500
PREMISE_CHARS = 1500
_BULLET = re.compile(r"^[-*\u2022] ")
_HEADING = re.compile(r"#+(?: \w+){1,3}|\w+(?: \w+){0,2}:")


@dataclass(frozen=True)
class Findings:
    """What the checks found. `judge_score` is that of the least supported sentence, if the judge was asked."""

    flags: list[str]
    judge_score: float | None = None


def check(
    text: str, declared: Sequence[str], sources: Sequence[Original], *, vouched: bool = False, ask: bool = True
) -> Findings:
    """Check each sentence that is not a source's own. `declared` are the text's qualifications.

    What the judge cannot be asked about is unsupported, unless a caller has `vouched` for the text.
    """
    scores: list[float] = []
    unsupported, ready = False, ask and judge.state() == "ready"
    for sentence in (_BULLET.sub("", sentence) for sentence in sentences(text)):
        asking = ready and len(scores) < JUDGED_SENTENCES
        if vouched and (not asking or _HEADING.fullmatch(sentence)):
            continue
        wordings = [sentence, f"{sentence.rstrip('.')}, {', '.join(declared)}."] if declared else [sentence]
        if any(source.has_sentence(wording) for source in sources for wording in wordings):
            continue
        score = _best_score(wordings, sources) if asking else None
        if score is not None:
            scores.append(score)
        if not (vouched or unsupported):
            unsupported = not _has_clause(wordings, sources) if score is None else checks.misstates(sentence, sources)
    lowest = min(scores, default=None)
    raised = {UNSUPPORTED: unsupported, DOUBTED: lowest is not None and lowest < LEAST_SCORE}
    return Findings([flag for flag, applies in raised.items() if applies], lowest)


def _has_clause(wordings: Sequence[str], sources: Sequence[Original]) -> bool:
    return any(source.has_clause(wording) for source in sources for wording in wordings)


def _best_score(wordings: Sequence[str], sources: Sequence[Original]) -> float | None:
    """Score a sentence against its passages until one bears it out. Return None if the judge can read none."""
    if len(wordings[-1]) > SENTENCE_CHARS or not judge.reads(wordings[0]):
        return None
    passages = _passages(wordings[0], sources)
    if not all(map(judge.reads, passages.values())) or not judge.available():
        return None
    best = None
    for premise, hypothesis in _pairs(wordings, passages):
        if len(premise) <= PREMISE_CHARS:
            best = max(best or 0.0, round(judge.scores([(premise, hypothesis)])[0].entailment, 3))
            if best >= LEAST_SCORE:
                break
    return best


def _passages(sentence: str, sources: Sequence[Original]) -> dict[Original, str]:
    """Return what to show the judge of each source that the sentence draws on: all of a short one."""
    drawn: defaultdict[Original, set[str]] = defaultdict(set)
    for clause in checks.drawn_on(sentence, sources):
        drawn[clause.source].add(clause.sentence)
    passages = {}
    # With no term in common, any source may be the one that is retold in other words.
    for source in list(drawn or sources)[: max(len(gist(sentence)), 3)]:
        parts = source.statements
        if len(source.text) > SENTENCE_CHARS:
            parts = [part for part in parts if part in drawn[source]] or parts[:3]
        passages[source] = " ".join([*parts, *source.declared_apart])
    return passages


def _pairs(wordings: Sequence[str], passages: dict[Original, str]) -> Iterator[tuple[str, str]]:
    for wording in wordings:
        for source, said in passages.items():
            yield checks.premise(said), checks.hypothesis(wording, said, source.speaker)
        if len(passages) > 1 and len(speakers := {source.speaker for source in passages}) == 1:
            said = " ".join(passages.values())
            yield checks.premise(said), checks.hypothesis(wording, said, *speakers)
        elif len(passages) > 1:
            yield " ".join(checks.premise(said, source.speaker) for source, said in passages.items()), wording
