"""The cases for finding restatements: short ones of our own, and LoCoMo's observations."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memoryapp.text.sentences import sentence_spans

FOLDER = Path(__file__).with_name("restatement_texts")
TUNING_CONVERSATIONS = 3
_VOICES = {"": "user", "a": "assistant", "m": "memory"}


@dataclass(frozen=True)
class Line:
    """`restates` is None for filler."""

    text: str
    voice: str
    restates: bool | None = None


@dataclass(frozen=True)
class Case:
    fact: str
    corrected: str | None
    lines: list[Line]


@dataclass(frozen=True)
class Observation:
    """A fact, the places of its source turns, and the sentence of the first that shares most words with it."""

    fact: str
    sources: list[int]
    sentence: tuple[int, int]


@dataclass(frozen=True)
class Speaker:
    turns: list[str]
    observations: list[Observation]


def short_cases(split: str) -> list[Case]:
    """Read a split's cases, with each one's lines set among the filler."""
    texts = (FOLDER / "filler.txt").read_text().splitlines()
    filler = [Line(text, "assistant" if at % 2 else "user") for at, text in enumerate(texts)]
    cases = []
    for block in (FOLDER / f"{split}.txt").read_text().strip().split("\n\n")[1:]:
        heading, *rows = block.splitlines()
        fact, _, corrected = heading.removeprefix("= ").partition(" -> ")
        lines = list(filler)
        for at, (mark, text) in enumerate(row.split(" ", 1) for row in rows):
            lines.insert(3 * at + 2, Line(text, _VOICES[mark[1:]], mark[0] == "+"))
        cases.append(Case(fact, corrected or None, lines))
    return cases


def speakers(locomo: Path, observations: Path | None, split: str) -> Iterator[Speaker]:
    """Read each speaker's turns, and the facts observed of them with their name replaced by "User"."""
    samples = json.loads(locomo.read_text())
    apart = json.loads(observations.read_text()) if observations else {}
    for sample in samples[:TUNING_CONVERSATIONS] if split == "tuning" else samples[TUNING_CONVERSATIONS:]:
        conversation, observed = sample["conversation"], apart.get(sample["sample_id"]) or sample["observation"]
        said = [turn for session in conversation.values() if isinstance(session, list) for turn in session]
        for name in (conversation["speaker_a"], conversation["speaker_b"]):
            turns = {turn["dia_id"]: turn["text"].strip() for turn in said if turn["speaker"] == name}
            facts = [row for session in observed.values() for row in session.get(name, ())]
            found = (_observation(fact.replace(name, "User"), ids, turns) for fact, ids in facts)
            yield Speaker(list(turns.values()), [observation for observation in found if observation])


def _observation(fact: str, ids: Any, turns: dict[str, str]) -> Observation | None:
    sources = [turn_id for turn_id in re.findall(r"D\d+:\d+", str(ids)) if turn_id in turns]
    if not sources:
        return None
    text = turns[sources[0]]
    sentence = max(sentence_spans(text), key=lambda span: len(_words(text[slice(*span)]) & _words(fact)))
    return Observation(fact, [list(turns).index(turn_id) for turn_id in sources], sentence)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
