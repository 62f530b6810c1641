"""The judge: a small local model that tells whether one text follows from another. It keeps none of them.

A pair takes milliseconds of a core, so never ask under a lock or during a recall.
"""

import json
import logging
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal, NamedTuple

from django.conf import settings

from memoryapp.llm.onnx import NO_MODEL, locate, on_disk
from memoryapp.text.language import is_english

logger = logging.getLogger(__name__)

MAX_TOKENS = 512
# Memory grows with the square of the length, so pairs longer than this are scored one at a time.
SHORT_TOKENS = 96
_FILES = ("config.json", "tokenizer.json", "model.safetensors")

State = Literal["off", "missing", "failed", "ready"]


class Scores(NamedTuple):
    """The probabilities that a hypothesis follows from a premise, that it cannot hold beside it, and of neither."""

    entailment: float
    contradiction: float
    neutral: float


class Unavailable(Exception):
    """There is no judge to ask."""


class _Judge:
    def __init__(self, name: str) -> None:
        import tokenizers

        from memoryapp.llm.deberta import Classifier

        config_path, tokenizer_path, weights_path = (locate(name, [file]) for file in _FILES)
        config = json.loads(Path(config_path).read_bytes())
        places = {label.lower(): int(place) for place, label in config["id2label"].items()}
        if set(places) != set(Scores._fields):
            raise ValueError(f"its labels are not {', '.join(Scores._fields)}")
        self._places = [places[label] for label in Scores._fields]
        self._classifier = Classifier(config, weights_path)
        self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer_path).compile()
        self._truncation = tokenizers.Truncation(MAX_TOKENS)
        self._long_pair = threading.Lock()

    def score(self, premise: str, hypothesis: str) -> Scores:
        encoded = self._tokenizer.encode((premise, hypothesis), padding=None, truncation=self._truncation)
        with self._long_pair if len(encoded.ids) > SHORT_TOKENS else nullcontext():
            probabilities = self._classifier.probabilities(encoded.ids)
        return Scores(*(probabilities[place] for place in self._places))


# None stands for a model that could not be loaded.
_judges: dict[str, _Judge | None] = {}
_loading = threading.Lock()


def available() -> bool:
    """Tell whether there is a judge to ask, loading it if its files are on disk. Nothing is downloaded."""
    return _judge() is not None


def scores(pairs: Sequence[tuple[str, str]]) -> list[Scores]:
    """Score each (premise, hypothesis) by itself. Beyond MAX_TOKENS in all, the longer of the two loses its end."""
    judge = _judge()
    if judge is None:
        raise Unavailable
    return [judge.score(premise, hypothesis) for premise, hypothesis in pairs]


def reads(text: str) -> bool:
    """Tell whether the judge knows the text's language. Its scores for any other mean nothing."""
    return is_english(text)


def state() -> State:
    """Tell how the judge stands in this process, without loading it."""
    name = settings.JUDGE_MODEL
    if name == NO_MODEL:
        return "off"
    if name in _judges:
        return "ready" if _judges[name] else "failed"
    return "ready" if all(on_disk(name, file) for file in _FILES) else "missing"


def download() -> None:
    """Fetch the model's files, unless they are on disk. A failure is logged, and Wellkept goes on without a judge."""
    if state() != "missing":
        return
    name = settings.JUDGE_MODEL
    logger.info("Fetching the judge, %s. Wellkept works without it meanwhile.", name)
    try:
        for file in _FILES:
            locate(name, [file])
    except Exception as error:  # noqa: BLE001 (the hub and its HTTP client each raise their own)
        logger.warning("The judge %s could not be fetched, and will be tried again: %s", name, error)
    else:
        logger.info("The judge is ready.")


def _judge() -> _Judge | None:
    name = settings.JUDGE_MODEL
    with _loading:
        if name not in _judges and state() == "ready":
            try:
                _judges[name] = _Judge(name)
            except Exception as error:  # noqa: BLE001 (the tokenizer, the weights and the runtime each raise their own)
                logger.warning("The judge %s could not be loaded, and is off until the next start: %s", name, error)
                _judges[name] = None
        return _judges.get(name)
