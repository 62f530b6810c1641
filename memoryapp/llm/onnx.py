"""Finds a local model's files, in a folder or on the Hugging Face hub, and opens it on onnxruntime."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

# Both libraries read these when they are first imported, which is below, on first use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

NO_MODEL = "none"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The models that are being fetched in the background. Nothing else loads one of these, or waits for it.
awaited: set[str] = set()
_may_download: ContextVar[bool] = ContextVar("may_download", default=True)


class NotOnDisk(Exception):
    """A model's file would have to be downloaded."""


@contextmanager
def without_downloads() -> Iterator[None]:
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def open_session(model: str | bytes) -> Any:
    """Open an ONNX model, given its path or its content."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Requests already run side by side; a thread pool for each would only compete with them.
    options.intra_op_num_threads = 1
    # A pattern is planned and kept for each length of text, and hardly any length comes twice in a row.
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def is_folder(name: str) -> bool:
    folder = Path(name).expanduser()
    return folder.is_absolute() or folder.is_dir()


def on_disk(name: str, file: str) -> str | None:
    """Return the path of a model's file, in its folder or in the hub's cache. Nothing is downloaded."""
    from huggingface_hub import try_to_load_from_cache

    path = str(Path(name).expanduser() / file) if is_folder(name) else try_to_load_from_cache(name, file)
    return path if isinstance(path, str) and Path(path).is_file() else None


def locate(name: str, choices: Sequence[str]) -> str:
    """Return the first of these files that the model has: on disk, or else by download."""
    from huggingface_hub import errors, hf_hub_download

    for choice in choices:
        if path := on_disk(name, choice):
            return path
    for choice in () if is_folder(name) else choices:
        if not _may_download.get():
            raise NotOnDisk
        try:
            return hf_hub_download(name, choice)
        except errors.RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {' or '.join(choices)}")
