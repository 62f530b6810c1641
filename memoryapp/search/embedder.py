"""Turns text into vectors with a local ONNX model. Without one, search goes on by keywords."""

import logging
import os
import re
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from django.conf import settings

from memoryapp.rules.terms import fold

# Both libraries read these when they are first imported, which is below, on first use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

logger = logging.getLogger(__name__)

NO_MODEL = "none"
MAX_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")
_ENGLISH_MODELS = frozenset({"Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"})
_LETTER = re.compile(r"[^\W\d_]")


class _Model:
    def __init__(self, name: str) -> None:
        import onnxruntime
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(_locate(name, ["tokenizer.json"])).compile()
        self._truncation = tokenizers.Truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        # Requests already run side by side; a thread pool for each would only compete with them.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(_locate(name, _WEIGHTS), options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, text: str) -> bytes:
        """One text at a time: in a batch, a quantized model's vector would depend on the other texts."""
        encoded = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        ids = np.array([encoded.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(axis=0)
        return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes())


_models: dict[str, _Model | None] = {NO_MODEL: None}
_loading = threading.Lock()


def model_name() -> str:
    return str(settings.EMBEDDING_MODEL)


def warm_up() -> None:
    """Load the model, downloading it if need be, so that the first request does not wait."""
    embed(["ready"])


def available() -> bool:
    return _model() is not None


def understands(text: str) -> bool:
    """False where the model is known not to read the script: it would find any two such texts alike."""
    if model_name() not in _ENGLISH_MODELS or text.isascii():
        return True
    letters = _LETTER.findall(fold(text))
    return 2 * sum(map(str.isascii, letters)) > len(letters)


def embed(texts: Sequence[str]) -> list[bytes | None]:
    """An int8 vector for each text; None where there is no model or that text failed."""
    model = _model()
    return [_embed_one(model, text) if model else None for text in texts]


def _embed_one(model: _Model, text: str) -> bytes | None:
    try:
        return model.embed(text)
    except Exception as error:  # noqa: BLE001 (the runtime's errors share no narrower base)
        # Only the type: the message could quote the text.
        logger.warning("A text could not be embedded (%s). It is still found by keyword.", type(error).__name__)
        return None


def _model() -> _Model | None:
    name = model_name()
    with _loading:
        if name not in _models:
            _models[name] = _load(name)
        return _models[name]


def _load(name: str) -> _Model | None:
    try:
        return _Model(name)
    except Exception as error:  # noqa: BLE001 (the hub, the tokenizer and the runtime each raise their own)
        logger.warning(
            "The embedding model %s could not be loaded, so search uses keywords alone until the next start: %s",
            name,
            error,
        )
        return None


def _locate(name: str, choices: Sequence[str]) -> str:
    """The first of these files that the model has: in its folder, in the hub's cache, or else by download."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    folder = Path(name).expanduser()
    local = folder.is_absolute() or folder.is_dir()
    for choice in choices:
        path = str(folder / choice) if local else try_to_load_from_cache(name, choice)
        if isinstance(path, str) and Path(path).is_file():
            return path
    for choice in () if local else choices:
        try:
            return hf_hub_download(name, choice)
        except errors.RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {' or '.join(choices)}")
