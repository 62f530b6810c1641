"""Runs a DeBERTa-v3 classifier on onnxruntime, straight from its publisher's safetensors.

The graph is put together as the model loads, with 8-bit weights. The word table, which is most of the model, stays on
disk: only the rows of a text's tokens are read.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from memoryapp.llm.graph import Graph
from memoryapp.llm.onnx import open_session

_WORDS = "deberta.embeddings.word_embeddings.weight"
_ARCHITECTURE = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "share_att_key": True,
    "type_vocab_size": 0,
}


class Classifier:
    def __init__(self, config: dict[str, Any], weights_path: str) -> None:
        if any(config.get(name) != value for name, value in _ARCHITECTURE.items()):
            raise ValueError("it is not a DeBERTa-v3 model")
        self._config = config
        with safe_open(weights_path, "numpy", backend="pread") as weights:
            self._session = open_session(_Graph(config, weights).serialised())
        # Mapped into memory this time, so that reading a row does not read the table.
        self._words = safe_open(weights_path, "numpy").get_slice(_WORDS)

    def probabilities(self, tokens: Sequence[int]) -> list[float]:
        """Return the probability of each label, in the order of the configuration's `id2label`."""
        count = len(tokens)
        buckets = self._buckets(np.arange(1 - count, count))
        feed = {
            "words": np.concatenate([self._words[token : token + 1] for token in tokens], dtype=np.float32),
            "buckets": np.arange(buckets[0], buckets[-1] + 1),
            # For each two tokens, which of those buckets their distance falls in.
            "choices": sliding_window_view((buckets - buckets[0]).astype(np.int32), count)[:, ::-1],
        }
        return list(self._session.run(None, feed)[0][0].tolist())

    def _buckets(self, distances: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return each distance's row in the position table. Near ones have a row each, and far ones share rows."""
        span = self._config["position_buckets"]
        near, sizes = span // 2, np.abs(distances)
        growth = np.log(np.maximum(sizes, near) / near) / np.log((self._config["max_position_embeddings"] - 1) / near)
        rows = np.minimum(sizes, near) + np.ceil(growth * (near - 1)).astype(np.int64)
        return np.asarray(np.sign(distances) * rows + span)


class _Graph(Graph):
    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        super().__init__(config, weights)
        self._by_query = self._node("Expand", "choices", self._constant(np.array([self._heads, 1, 1])))
        self._by_key = self._turned(self._by_query)

    def serialised(self) -> bytes:
        table = self._constant(self._weight("deberta.encoder.rel_embeddings.weight"))
        positions = self._normalised(table, "deberta.encoder.LayerNorm")
        state = self._normalised("words", "deberta.embeddings.LayerNorm")
        for number in range(self._config["num_hidden_layers"]):
            state = self._layer(state, positions, f"deberta.encoder.layer.{number}")
        first = self._node("Gather", state, self._constant(np.array([0])))
        pooled = self._node("Gelu", self._exact(first, "pooler.dense"))
        result = self._node("Softmax", self._exact(pooled, "classifier"))

        describe = helper.make_tensor_value_info
        inputs = [
            describe("words", TensorProto.FLOAT, ["tokens", self._width]),
            describe("buckets", TensorProto.INT64, ["buckets"]),
            describe("choices", TensorProto.INT32, ["tokens", "tokens"]),
        ]
        return self._finished(inputs, result)

    def _layer(self, state: str, positions: str, name: str) -> str:
        return self._fed_forward(state, self._attention(state, positions, f"{name}.attention.self"), name)

    def _attention(self, state: str, positions: str, name: str) -> str:
        """Weigh each pair of tokens three ways: word with word, word with distance, and distance with word."""
        query, key, value = (
            self._by_head(self._quantised(state, f"{name}.{part}_proj")) for part in ("query", "key", "value")
        )
        weights = self._node(
            "Sum",
            self._node("MatMul", query, self._turned(key)),
            self._with_distance(query, self._exact(positions, f"{name}.key_proj"), self._by_query),
            self._turned(self._with_distance(key, self._exact(positions, f"{name}.query_proj"), self._by_key)),
        )
        return self._mixed(weights, (3 * self._width / self._heads) ** -0.5, value)

    def _with_distance(self, words: str, table: str, choice: str) -> str:
        rows = self._node("Gather", self._by_head(table), "buckets", axis=1)
        return self._node("GatherElements", self._node("MatMul", words, self._turned(rows)), choice, axis=2)
