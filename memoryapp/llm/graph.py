"""Puts a transformer's ONNX graph together from its publisher's safetensors, with 8-bit weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

_RUNTIME = "com.microsoft"
# Weights and activations have a scale for each block. With one for a whole matrix, a few outliers spoil the rest.
_BLOCK = 128


class Graph:
    """A model for one text. Each step adds its nodes, and returns the name of its result."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self._config, self._weights = config, weights
        self._heads, self._width = config["num_attention_heads"], config["hidden_size"]
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def _finished(self, inputs: Sequence[ValueInfoProto], result: str) -> bytes:
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, self._config["model_type"], inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString())

    def _fed_forward(self, state: str, attended: str, name: str) -> str:
        """Finish a layer, given the result of its attention."""
        state = self._added(state, attended, f"{name}.attention.output")
        widened = self._node("Gelu", self._quantised(state, f"{name}.intermediate.dense"))
        return self._added(state, widened, f"{name}.output")

    def _mixed(self, weights: str, scale: float, value: str) -> str:
        """Mix each head's values by its weights, and join the heads."""
        scaled = self._node("Mul", weights, self._constant(np.array(scale, dtype=np.float32)))
        by_token = self._node("Transpose", self._node("MatMul", self._node("Softmax", scaled), value), perm=[1, 0, 2])
        return self._node("Reshape", by_token, self._constant(np.array([0, -1])))

    def _added(self, state: str, change: str, name: str) -> str:
        return self._normalised(self._node("Add", state, self._quantised(change, f"{name}.dense")), f"{name}.LayerNorm")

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
