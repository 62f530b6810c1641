"""Runs a DeBERTa-v3 classifier on onnxruntime, straight from its publisher's safetensors.

The graph is put together as the model loads, with 8-bit weights. The word table, which is most of the model, stays on
disk: only the rows of a text's tokens are read.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

from memoryapp.llm.onnx import open_session

_WORDS = "deberta.embeddings.word_embeddings.weight"
_RUNTIME = "com.microsoft"
# Weights and activations have a scale for each block. With one for a whole matrix, DeBERTa's outliers spoil the rest.
_BLOCK = 128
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


class _Graph:
    """The model for one text. Each step adds its nodes, and returns the name of its result."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self._config, self._weights = config, weights
        self._heads, self._width = config["num_attention_heads"], config["hidden_size"]
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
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
        outputs = [describe(result, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "deberta", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString())

    def _layer(self, state: str, positions: str, name: str) -> str:
        attended = self._attention(state, positions, f"{name}.attention.self")
        state = self._added(state, attended, f"{name}.attention.output")
        widened = self._node("Gelu", self._quantised(state, f"{name}.intermediate.dense"))
        return self._added(state, widened, f"{name}.output")

    def _added(self, state: str, change: str, name: str) -> str:
        return self._normalised(self._node("Add", state, self._quantised(change, f"{name}.dense")), f"{name}.LayerNorm")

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
        scale = self._constant(np.array((3 * self._width / self._heads) ** -0.5, dtype=np.float32))
        mixed = self._node("MatMul", self._node("Softmax", self._node("Mul", weights, scale)), value)
        by_token = self._node("Transpose", mixed, perm=[1, 0, 2])
        return self._node("Reshape", by_token, self._constant(np.array([0, -1])))

    def _with_distance(self, words: str, table: str, choice: str) -> str:
        rows = self._node("Gather", self._by_head(table), "buckets", axis=1)
        return self._node("GatherElements", self._node("MatMul", words, self._turned(rows)), choice, axis=2)

    def _by_head(self, rows: str) -> str:
        split = self._node("Reshape", rows, self._constant(np.array([0, self._heads, -1])))
        return self._node("Transpose", split, perm=[1, 0, 2])

    def _turned(self, matrices: str) -> str:
        return self._node("Transpose", matrices, perm=[0, 2, 1])

    def _normalised(self, rows: str, name: str) -> str:
        return self._node("LayerNormalization", rows, *self._parameters(name), epsilon=self._config["layer_norm_eps"])

    def _exact(self, rows: str, name: str) -> str:
        return self._node("Gemm", rows, *self._parameters(name), transB=1)

    def _quantised(self, rows: str, name: str) -> str:
        matrix = self._weight(f"{name}.weight")
        outputs, inputs = matrix.shape
        blocks = matrix.reshape(outputs, -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2, keepdims=True).clip(min=1e-12) / 127
        levels = (np.rint(blocks / scales) + 128).astype(np.uint8)
        operands = (rows, self._constant(levels), self._constant(scales[..., 0]))
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self._node("MatMulNBits", *operands, domain=_RUNTIME, **layout)
        return self._node("Add", product, self._constant(self._weight(f"{name}.bias")))

    def _parameters(self, name: str) -> list[str]:
        return [self._constant(self._weight(f"{name}.{part}")) for part in ("weight", "bias")]

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights.get_tensor(name), dtype=np.float32)

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        result = f"result{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result
