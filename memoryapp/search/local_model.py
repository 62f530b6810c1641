"""An ONNX embedding model from a folder or the Hugging Face hub, run in this process."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memoryapp.llm.onnx import is_folder, locate, open_session

MAX_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")


class LocalModel:
    def __init__(self, name: str, pooling: str) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(locate(name, ["tokenizer.json"])).compile()
        self._truncation = tokenizers.Truncation(MAX_TOKENS)
        self._pooled = slice(1 if pooling == "cls" else None)
        self._session = open_session(locate(name, _WEIGHTS))
        self._inputs = [node.name for node in self._session.get_inputs()]

    def embed(self, text: str) -> NDArray[np.float32]:
        """Embed one text. In a batch, a quantized model's vector would depend on the other texts."""
        encoded = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        ids = np.array([encoded.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        # A row for each token, or just one from a model that pools them itself.
        rows = np.atleast_2d(self._session.run(None, {name: feed[name] for name in self._inputs})[0][0])
        return np.asarray(rows[self._pooled].mean(axis=0))


def weights_digest(name: str) -> str:
    """Digest the weights, to tell apart the models that one folder has held. It is empty for a model on the hub."""
    # A path that cannot be followed is reported when the model is loaded.
    with suppress(OSError, RuntimeError):
        if is_folder(name):
            with Path(locate(name, _WEIGHTS)).open("rb") as weights:
                return hashlib.file_digest(weights, "sha256").hexdigest()
    return ""
