"""An ONNX embedding model from a folder or the Hugging Face hub, run in this process."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Both libraries read these when they are first imported, which is below, on first use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

MAX_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")


class LocalModel:
    def __init__(self, name: str, pooling: str) -> None:
        import onnxruntime
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(_locate(name, ["tokenizer.json"])).compile()
        self._truncation = tokenizers.Truncation(MAX_TOKENS)
        self._pooled = slice(1 if pooling == "cls" else None)
        options = onnxruntime.SessionOptions()
        # Requests already run side by side; a thread pool for each would only compete with them.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(_locate(name, _WEIGHTS), options, ["CPUExecutionProvider"])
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
        if _is_folder(name):
            with Path(_locate(name, _WEIGHTS)).open("rb") as weights:
                return hashlib.file_digest(weights, "sha256").hexdigest()
    return ""


def _is_folder(name: str) -> bool:
    folder = Path(name).expanduser()
    return folder.is_absolute() or folder.is_dir()


def _locate(name: str, choices: Sequence[str]) -> str:
    """Return the first of these files that the model has: in its folder, in the hub's cache, or else by download."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    local = _is_folder(name)
    for choice in choices:
        path = str(Path(name).expanduser() / choice) if local else try_to_load_from_cache(name, choice)
        if isinstance(path, str) and Path(path).is_file():
            return path
    for choice in () if local else choices:
        try:
            return hf_hub_download(name, choice)
        except errors.RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {' or '.join(choices)}")
