"""Turns text into vectors, with a local model or an endpoint. Without either, search goes on by keywords."""

import hashlib
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from memoryapp.llm import onnx
from memoryapp.llm.embeddings import Endpoint
from memoryapp.llm.interface import Outage, SendFailed
from memoryapp.llm.transport import TIMED_OUT
from memoryapp.search.local_model import LocalModel, weights_digest
from memoryapp.text.terms import fold

logger = logging.getLogger(__name__)

NO_MODEL = onnx.NO_MODEL
BATCH = 16
BACKGROUND_SECONDS = 15
# How long requests do without an endpoint that has timed out, so that they do not each wait for it.
REST_SECONDS = 10
# How long one request is left open after a timeout. Ollama abandons loading a model when its caller hangs up.
LOADING_SECONDS = 300
# The statuses by which a server says that it is busy, whatever it was sent.
_BUSY = (429, 503, 529)
_PROBE = "ready"
_ENGLISH_MODELS = frozenset({"Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"})
_LETTER = re.compile(r"[^\W\d_]")


class Unavailable(Exception):
    """The model can embed nothing just now. The message says why, in our own words."""

    def __init__(self, message: str, outage: Outage | None = None) -> None:
        super().__init__(message)
        self.outage = outage


class _Space(NamedTuple):
    """All that decides which vector a record gets."""

    model: str
    url: str = ""
    pooling: str = "mean"
    prefix: str = ""
    edition: str = ""


class _Embedder:
    """The loaded model or the endpoint's client, which a process's threads share."""

    def __init__(self, space: _Space) -> None:
        self.model: LocalModel | Endpoint | None = None
        self.resting_until = 0.0
        self._probing = threading.Lock()
        if space.model == NO_MODEL:
            return
        try:
            if space.url:
                self.model = Endpoint(space.url, settings.EMBEDDING_KEY, space.model, settings.EMBEDDING_CHARS)
            else:
                self.model = LocalModel(space.model, space.pooling)
        except onnx.NotOnDisk:
            raise
        except Exception as error:  # noqa: BLE001 (the hub, the tokenizer and the runtime each raise their own)
            logger.warning(
                "The embedding model %s could not be loaded, so search uses keywords alone until the next start: %s",
                space.model,
                error,
            )

    def vectors(self, texts: Sequence[str], seconds: float) -> list[bytes]:
        """Embed every text, or raise Unavailable."""
        if self.model is None:
            raise Unavailable("It is not here yet, or could not be loaded: the log says which.")
        try:
            if isinstance(self.model, Endpoint):
                return [_packed(row) for row in self.model.embed(texts, seconds)]
            return [_packed(self.model.embed(text)) for text in texts]
        except SendFailed as failure:
            if str(failure) == TIMED_OUT and self._probing.acquire(blocking=False):
                threading.Thread(target=self._probe, name="embeddings-probe", daemon=True).start()
            raise Unavailable(str(failure), failure.outage) from None
        except Exception as error:  # noqa: BLE001 (the runtime's errors share no narrower base)
            # Only the type: the message could quote the text.
            raise Unavailable(f"It gave no usable vector ({type(error).__name__}).") from None

    def _probe(self) -> None:
        try:
            with suppress(Unavailable):
                self.vectors([_PROBE], LOADING_SECONDS)
        finally:
            self._probing.release()

    def promptly(self, texts: Sequence[str]) -> Sequence[bytes | None]:
        if self.model is None or is_barred() or time.monotonic() < self.resting_until:
            return [None] * len(texts)
        try:
            return self.vectors(texts, settings.EMBEDDING_TIMEOUT_MS / 1000)
        except Unavailable as failure:
            logger.warning("A text could not be embedded, so keywords stand in. %s", failure)
            if str(failure) == TIMED_OUT:
                self.resting_until = time.monotonic() + REST_SECONDS
            elif failure.outage:
                self.resting_until = time.monotonic() + min(failure.outage.retry_after, LOADING_SECONDS)
            return [None] * len(texts)


_embedders: dict[_Space, _Embedder] = {}
_loading = threading.Lock()
_barred = ContextVar("barred", default=False)


def is_remote() -> bool:
    return bool(_space().url)


@contextmanager
def barred(when: bool = True) -> Iterator[None]:
    """Send an endpoint nothing during the block: each text goes without its vector. A local model is still asked."""
    token = _barred.set(when or _barred.get())
    try:
        yield
    finally:
        _barred.reset(token)


def is_barred() -> bool:
    return _barred.get() and is_remote()


def model_name() -> str:
    """Return the name that vectors are stored under. Two vectors may be compared only if they share it."""
    return _name_of(_space())


def warm_up() -> None:
    """Load the model, downloading it if need be, so that the first request does not wait."""
    embed([_PROBE])


def download() -> None:
    """Fetch the local model's files, holding up no caller."""
    LocalModel(settings.EMBEDDING_MODEL, settings.EMBEDDING_POOLING)


def state() -> Literal["off", "missing", "failed", "ready"]:
    if settings.EMBEDDING_MODEL == NO_MODEL:
        return "off"
    if settings.EMBEDDING_MODEL in onnx.awaited:
        return "missing"
    return "ready" if available() else "failed"


def available() -> bool:
    """Tell whether there is a model to ask. An endpoint may yet fail to answer."""
    return _embedder().model is not None


def check() -> None:
    """Raise Unavailable unless the model can embed a plain word."""
    _embedder().vectors([_PROBE], BACKGROUND_SECONDS)


def understands(text: str) -> bool:
    """Return False if the model is known not to read the script: it would find any two such texts alike."""
    if text.isascii() or settings.EMBEDDING_MODEL not in _ENGLISH_MODELS:
        return True
    letters = _LETTER.findall(fold(text))
    return 2 * sum(map(str.isascii, letters)) > len(letters)


def is_default() -> bool:
    """Tell whether vectors come from the default model, whose cosines have a known scale."""
    return settings.EMBEDDING_MODEL in _ENGLISH_MODELS


def embed_query(query: str) -> bytes | None:
    return _embedder().promptly([settings.EMBEDDING_QUERY_PREFIX + query])[0]


def embed(texts: Sequence[str]) -> list[bytes | None]:
    """Embed records' texts as int8 vectors, while a caller waits. None leaves that record to a job."""
    embedder, documents = _embedder(), _documents(texts)
    size = BATCH if isinstance(embedder.model, Endpoint) else 1
    return [vector for at in range(0, len(texts), size) for vector in embedder.promptly(documents[at : at + size])]


def embed_batch(texts: Sequence[str]) -> Sequence[bytes | None]:
    """Embed up to BATCH texts in the background. None marks a text that the model fails on, while it embeds others."""
    try:
        return _embedder().vectors(_documents(texts), BACKGROUND_SECONDS)
    except Unavailable as failure:
        if failure.outage and (failure.outage.status in _BUSY or failure.outage.retry_after):
            raise
        # If this fails too, no text is to blame.
        check()
        if len(texts) == 1:
            logger.warning("A text could not be embedded, and is found by keyword only. %s", failure)
            return [None]
    return [vector for text in texts for vector in embed_batch([text])]


def _documents(texts: Sequence[str]) -> list[str]:
    return [settings.EMBEDDING_DOCUMENT_PREFIX + text for text in texts]


def _packed(vector: NDArray[np.floating[Any]]) -> bytes:
    largest = float(np.abs(vector).max())
    if not 0 < largest < np.inf:
        raise ArithmeticError
    return bytes(np.rint(vector * (127 / largest)).astype(np.int8).tobytes())


def _space() -> _Space:
    if settings.EMBEDDING_MODEL == NO_MODEL:
        return _Space(NO_MODEL)
    return _Space(
        settings.EMBEDDING_MODEL,
        settings.EMBEDDING_URL,
        settings.EMBEDDING_POOLING,
        settings.EMBEDDING_DOCUMENT_PREFIX,
        settings.EMBEDDING_EDITION,
    )


@cache
def _name_of(space: _Space) -> str:
    weights = "" if space.url or space.model == NO_MODEL else weights_digest(space.model)
    if space == _Space(space.model) and not weights:
        return space.model[:200]
    return f"{space.model[:200]}#{hashlib.sha256(repr((*space, weights)).encode()).hexdigest()[:12]}"


def _embedder() -> _Embedder:
    space = _Space(NO_MODEL) if settings.EMBEDDING_MODEL in onnx.awaited else _space()
    with _loading:
        if space not in _embedders:
            _embedders[space] = _Embedder(space)
        return _embedders[space]
