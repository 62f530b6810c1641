"""Runs a BERT model on onnxruntime, straight from its publisher's safetensors. The word table stays on disk."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from memoryapp.llm.graph import Graph
from memoryapp.llm.onnx import locate, open_session

WEIGHTS = "model.safetensors"
_WORDS = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, name: str, *, classifier: bool = False) -> None:
        config, path = json.loads(Path(locate(name, ["config.json"])).read_bytes()), locate(name, [WEIGHTS])
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("it is not a BERT model")
        with safe_open(path, "numpy", backend="pread") as weights:
            prefix = "" if _WORDS in set(weights.keys()) else "bert."
            self._session = open_session(_Graph(config, weights).serialised(prefix, classifier))
            self._positions = weights.get_tensor(f"{prefix}embeddings.position_embeddings.weight")
            self._segments = weights.get_tensor(f"{prefix}embeddings.token_type_embeddings.weight")
        # Mapped into memory this time, so that reading a row does not read the table.
        self._words = safe_open(path, "numpy").get_slice(prefix + _WORDS)

    def run(self, tokens: Sequence[int], segments: Sequence[int]) -> NDArray[np.float32]:
        """Return a row for each token, or a classifier's one row of logits."""
        rows = np.concatenate([self._words[token : token + 1] for token in tokens], dtype=np.float32)
        rows += self._positions[: len(tokens)] + self._segments[list(segments)]
        return np.asarray(self._session.run(None, {"rows": rows})[0])


class _Graph(Graph):
    def serialised(self, prefix: str, classifier: bool) -> bytes:
        state = self._normalised("rows", f"{prefix}embeddings.LayerNorm")
        for number in range(self._config["num_hidden_layers"]):
            name = f"{prefix}encoder.layer.{number}"
            state = self._fed_forward(state, self._attention(state, f"{name}.attention.self"), name)
        if classifier:
            first = self._node("Gather", state, self._constant(np.array([0])))
            state = self._exact(self._node("Tanh", self._exact(first, f"{prefix}pooler.dense")), "classifier")
        shape: list[Any] = ["tokens", self._width]
        return self._finished([helper.make_tensor_value_info("rows", TensorProto.FLOAT, shape)], state)

    def _attention(self, state: str, name: str) -> str:
        query, key, value = (
            self._by_head(self._quantised(state, f"{name}.{part}")) for part in ("query", "key", "value")
        )
        return self._mixed(self._node("MatMul", query, self._turned(key)), (self._width / self._heads) ** -0.5, value)
