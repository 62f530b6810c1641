"""Fits the weights in memoryapp/changes/fitted.py to the tuning cases, and rewrites that file.

python benchmarks/restatement_fit.py PATH/TO/locomo10.json
"""

import argparse
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import django
import numpy as np

_folder = tempfile.TemporaryDirectory(prefix="wellkept-benchmark-")
os.environ.update(WELLKEPT_DATA_DIR=_folder.name, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
django.setup()

from restatement_cases import Speaker, short_cases, speakers  # noqa: E402

from memoryapp.changes import fitted, odds  # noqa: E402
from memoryapp.changes.candidates import Shelves  # noqa: E402
from memoryapp.changes.claims import claims_of  # noqa: E402
from memoryapp.changes.matches import Fact  # noqa: E402
from memoryapp.changes.pairs import Pair, Passage, cosine, pairs_of  # noqa: E402
from memoryapp.common.choices import Origin  # noqa: E402
from memoryapp.llm import judge  # noqa: E402
from memoryapp.search import embedder  # noqa: E402
from memoryapp.search.analysis import analyse  # noqa: E402
from memoryapp.search.corpus import Batch, Corpus  # noqa: E402

# What a mistake costs, by where the pair is from and whether it is a restatement. LoCoMo names only one source for a
# fact, so many of its other turns are restatements too.
COSTS = {("short", True): 2.6, ("short", False): 2.0, ("locomo", True): 1.3, ("locomo", False): 0.1}
# Where each weight starts from and is pulled back to, since some signs are too rare in the cases to be learnt there.
EXPECTED = {"cover": 3, "cosine": 5, "search": 1, "of_another": -2, "plain_question": -2, "question": -1.5}
EXPECTED |= {"other_number": -2, "other_name": -2, "no_value": -1.5, "denied": -3, "affirmed": -2, "ended": -2}
EXPECTED |= {"unreal": -1.5, "passing": -1.5, "person_missing": -1, "impersonal": -1, "behind": -6, "outdone": -3}
EXPECTED |= {"denied_outright": -5, "opposite": -4, "replaced": -1, "owned_telling": 1, "follows": 1}
EXPECTED |= {"is_subject": -1.5, "follows_self": 0.5, "behind_cosine": -6, "of_another_cover": -6, "leads_alone": 4}
PULL = 1.0
FOLDS = 4
SPEAKERS = {"user": Origin.PERSON, "assistant": Origin.MODEL}


@dataclass(frozen=True)
class Example:
    pair: Pair
    restates: bool
    origin: str


def shelved(texts: Sequence[tuple[str, str | None]]) -> tuple[Shelves, list[Passage]]:
    vectors = embedder.embed([text for text, _ in texts])
    passages = [Passage(uuid4(), 1, *text, vector=vector) for text, vector in zip(texts, vectors, strict=True)]
    corpus = Corpus()
    said = [passage.text for passage in passages]
    corpus.put(Batch([passage.record.int for passage in passages], said, list(map(analyse, said)), vectors, {}, said))
    return Shelves([(corpus, threading.Lock())]), passages


def paired(fact: Fact, shelves: Shelves, passages: Sequence[Passage]) -> list[Pair]:
    claims = claims_of(fact)
    for claim in claims:
        claim.weigh(shelves.rarity)
    odds.embed_claims(claims)
    found = shelves.candidates(claims, ())
    return pairs_of({passage: found.get(passage.record, ()) for passage in passages}, whole_scope=True)


def best_of(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the one pair to learn from, of those of a text that restates a fact."""
    return sorted(pairs, key=lambda pair: (pair.claim.partial and pair.signs["cover"] < 0.5, -pair.signs["cover"]))[:1]


def from_short_cases() -> Iterator[Example]:
    for case in short_cases("tuning"):
        shelves, passages = shelved([(line.text, SPEAKERS.get(line.voice)) for line in case.lines])
        pairs = paired(Fact(uuid4(), case.fact, case.corrected), shelves, passages)
        for line, passage in zip(case.lines, passages, strict=True):
            theirs = [pair for pair in pairs if pair.sentence.passage is passage]
            yield from (
                Example(pair, bool(line.restates), "short") for pair in (best_of(theirs) if line.restates else theirs)
            )


def from_locomo(speaker: Speaker) -> Iterator[Example]:
    shelves, passages = shelved([(text, Origin.PERSON) for text in speaker.turns])
    for observation in speaker.observations:
        pairs = paired(Fact(uuid4(), observation.fact), shelves, passages)
        sources = [passages[at] for at in observation.sources]
        wanted = [
            pair for pair in pairs if (pair.sentence.passage, pair.sentence.span) == (sources[0], observation.sentence)
        ]
        yield from (Example(pair, True, "locomo") for pair in best_of(wanted))
        yield from (Example(pair, False, "locomo") for pair in pairs if pair.sentence.passage not in sources)


def fit(rows: Sequence[tuple[Example, dict[str, float]]]) -> dict[str, float]:
    """Fit a logistic model by Newton's method."""
    names = sorted({name for _, signs in rows for name in signs})
    table = np.array([[signs.get(name, 0) for name in names] for _, signs in rows], float)
    labels = np.array([example.restates for example, _ in rows], float)
    costs = np.array([COSTS[example.origin, example.restates] for example, _ in rows])
    expected = np.array([EXPECTED.get(name.removeprefix("long_"), 0) for name in names], float)
    pull = np.array([0.01 if name in ("always", "long_always") else PULL for name in names])
    weights = np.zeros(len(names))
    for _ in range(30):
        chances = 1 / (1 + np.exp(-table @ weights))
        slope = table.T @ (costs * (chances - labels)) + pull * (weights - expected)
        curve = (table.T * (costs * chances * (1 - chances))) @ table + np.diag(pull)
        weights -= 0.7 * np.linalg.solve(curve, slope)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def fit_steps(examples: Sequence[Example]) -> None:
    def fit_step(step: str, chosen: Sequence[Example]) -> None:
        fitted.WEIGHTS[step] = fit([(example, odds.signs_for(step, example.pair)) for example in chosen])
        for example in examples:
            odds.by_search(example.pair)

    fit_step("words", examples)
    measured = [example for example in examples if odds.step_of(example.pair) != "words"]
    fit_step("stored", measured)
    near = [example for example in measured if example.origin == "short" or example.pair.odds > -3.5]
    for example, vector in zip(near, embedder.embed([example.pair.focus.text for example in near]), strict=True):
        example.pair.signs["cosine"] = cosine(example.pair.claim.vector, vector) or 0
    fit_step("embedded", near)
    # The judge's share is fitted to odds that were not themselves fitted to the same facts.
    final = fitted.WEIGHTS["embedded"]
    folds = {fact: at % FOLDS for at, fact in enumerate(dict.fromkeys(example.pair.claim.fact for example in near))}
    for fold in range(FOLDS):
        others = [example for example in near if folds[example.pair.claim.fact] != fold]
        fitted.WEIGHTS["embedded"] = fit([(example, odds.signs_for("embedded", example.pair)) for example in others])
        for example in near:
            if folds[example.pair.claim.fact] == fold:
                odds.by_search(example.pair)
    fitted.WEIGHTS["embedded"] = final
    doubtful = [
        example
        for example in examples
        if odds.can_be_judged(example.pair) and abs(example.pair.odds) < (odds.SURE if example.origin == "short" else 2)
    ]
    scores = judge.scores([(example.pair.focus.text, example.pair.claim.statement.text) for example in doubtful])
    rows = [(example, odds.judged_signs(example.pair, score)) for example, score in zip(doubtful, scores, strict=True)]
    fitted.WEIGHTS["judged"] = fit(rows)


def write() -> None:
    steps = [fitted.WEIGHTS[step] for step in ("words", "stored", "embedded")]
    names = sorted({name.removeprefix("long_") for weights in steps for name in weights})
    rows = {name: tuple(weights.get(key, 0) for key in (name, f"long_{name}") for weights in steps) for name in names}
    lines = [
        '"""The weights of the signs of a restatement. benchmarks/restatement_fit.py writes this file."""',
        "",
        "# For a short claim: by words, with the record's vector, with the sentence's. Then the same for a long one.",
        "_COLUMNS: dict[str, tuple[float, ...]] = {",
        *(f'    "{name}": {row},' for name, row in rows.items()),
        "}",
        "WEIGHTS = {",
        "    step: {name: row[at] for name, row in _COLUMNS.items()}",
        '    | {f"long_{name}": row[at + 3] for name, row in _COLUMNS.items()}',
        '    for at, step in enumerate(("words", "stored", "embedded"))',
        "}",
        'WEIGHTS["judged"] = {',
        *(f'    "{name}": {weight},' for name, weight in fitted.WEIGHTS["judged"].items()),
        "}",
    ]
    Path(fitted.__file__).write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--observations", type=Path, help="where they are not in the same file")
    options = parser.parse_args()
    judge.download()
    examples = list(from_short_cases())
    for speaker in speakers(options.locomo, options.observations, "tuning"):
        examples += from_locomo(speaker)
    fit_steps(examples)
    write()


if __name__ == "__main__":
    main()
