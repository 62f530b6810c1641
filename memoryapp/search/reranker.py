"""An optional second opinion on a recall's best records, from a model that reads each together with the query."""

import logging
import threading
from collections.abc import Sequence

import numpy as np
from django.conf import settings

from memoryapp.llm.onnx import NO_MODEL, NotOnDisk, awaited, locate
from memoryapp.search.arrays import Floats

logger = logging.getLogger(__name__)

CANDIDATES = 30
MAX_TOKENS = 256
# What one logit is worth in score. The model knows nothing of dates, speakers or neighbours, so it only has a say.
WEIGHT = 0.008


class _CrossEncoder:
    def __init__(self, name: str) -> None:
        import tokenizers

        from memoryapp.llm.bert import Bert

        self._tokenizer = tokenizers.Tokenizer.from_file(locate(name, ["tokenizer.json"])).compile()
        self._truncation = tokenizers.Truncation(MAX_TOKENS)
        self._model = Bert(name, classifier=True)

    def logit(self, query: str, text: str) -> float:
        encoded = self._tokenizer.encode((query, text), padding=None, truncation=self._truncation)
        return float(self._model.run(encoded.ids, encoded.type_ids)[0, -1])


# None stands for a model that is off, or could not be loaded.
_models: dict[str, _CrossEncoder | None] = {NO_MODEL: None}
_loading = threading.Lock()


def available() -> bool:
    """Tell whether there is a reranker to ask, downloading and loading it if need be."""
    return _model() is not None


def download() -> None:
    """Fetch the model's files, holding up no caller."""
    _CrossEncoder(settings.RERANK_MODEL)


def gains(query: str, texts: Sequence[str]) -> Floats:
    """Return what to add to each text's score: nothing for the one that the model likes least."""
    model = _model()
    logits = np.array([model.logit(query, text) if model else 0 for text in texts])
    return np.asarray(WEIGHT * (logits - logits.min()))


def _model() -> _CrossEncoder | None:
    name = NO_MODEL if settings.RERANK_MODEL in awaited else settings.RERANK_MODEL
    with _loading:
        if name not in _models:
            try:
                _models[name] = _CrossEncoder(name)
            except NotOnDisk:
                raise
            except Exception as error:  # noqa: BLE001 (the hub, the tokenizer and the runtime each raise their own)
                logger.warning("The reranker %s could not be loaded, and is off until the next start: %s", name, error)
                _models[name] = None
        return _models[name]
