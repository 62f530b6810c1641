"""An embedding model from a folder or the Hugging Face hub, run in this process."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memoryapp.llm.onnx import MULTILINGUAL_MODEL, is_folder, locate, open_session

MAX_TOKENS = 256
# Of a longer text, this many tokens are read from the end, where what follows a paste is.
_LAST_TOKENS = 64
_SAFETENSORS = "model.safetensors"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", _SAFETENSORS)
_POOLED = "sentence_embedding"
_CODE_BLOCK = re.compile(r"^ *```.*\n(?:(?! *```).*\n)* *```", re.MULTILINE)


class LocalModel:
    def __init__(self, name: str, pooling: str) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(locate(name, ["tokenizer.json"])).compile()
        self._pooled = slice(1 if pooling == "cls" else None)
        # That model's own ONNX file is not quantized, and would hold its large word table in memory.
        weights = locate(name, [_SAFETENSORS] if name == MULTILINGUAL_MODEL else _WEIGHTS)
        self._run = _from_safetensors(name) if weights.endswith(_SAFETENSORS) else _from_onnx(name, weights)

    def embed(self, text: str) -> NDArray[np.float32]:
        """Embed one text. In a batch, a quantized model's vector would depend on the other texts."""
        tokens = self._tokens(text)
        if len(tokens) > MAX_TOKENS and "```" in text and (prose := _CODE_BLOCK.sub("", text).strip()):
            tokens = self._tokens(prose)
        if len(tokens) > MAX_TOKENS:
            tokens = tokens[: MAX_TOKENS - _LAST_TOKENS] + tokens[-_LAST_TOKENS:]
        return np.asarray(self._run(tokens)[self._pooled].mean(axis=0))

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None, truncation=None).ids)


def _from_onnx(name: str, path: str) -> Callable[[list[int]], NDArray[np.float32]]:
    if not is_folder(name):
        _fetch_external_data(name, path)
    session = open_session(path)
    inputs = [node.name for node in session.get_inputs()]
    outputs = [node.name for node in session.get_outputs()]
    # A model's own pooling may include layers that the mean of its tokens lacks.
    wanted = [_POOLED if _POOLED in outputs else outputs[0]]

    def run(tokens: list[int]) -> NDArray[np.float32]:
        ids = np.array([tokens], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        feed["position_ids"] = np.arange(len(tokens), dtype=np.int64)[None]
        # A row for each token, or just one from a model that pools them itself.
        return np.atleast_2d(np.asarray(session.run(wanted, {name: feed[name] for name in inputs})[0][0]))

    return run


def _fetch_external_data(name: str, path: str) -> None:
    """Fetch the files in which an ONNX model keeps its weights, if it names any."""
    import onnx

    tensors = onnx.load(path, load_external_data=False).graph.initializer
    for file in {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}:
        locate(name, [f"onnx/{file}"])


def _from_safetensors(name: str) -> Callable[[list[int]], NDArray[np.float32]]:
    from memoryapp.llm.bert import Bert

    model = Bert(name)
    return lambda tokens: model.run(tokens, [0] * len(tokens))


def weights_digest(name: str) -> str:
    """Digest the weights, to tell apart the models that one folder has held. It is empty for a model on the hub."""
    # A path that cannot be followed is reported when the model is loaded.
    with suppress(OSError, RuntimeError):
        if is_folder(name):
            path = Path(locate(name, _WEIGHTS))
            return "".join(map(_digest, [path, *sorted(path.parent.glob(f"{path.name}?data*"))]))
    return ""


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
