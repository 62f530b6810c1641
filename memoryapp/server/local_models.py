"""Loading the local models as a server or a worker starts. One that must be downloaded is done without meanwhile."""

import logging
import threading
import time
from collections.abc import Callable

from django.conf import settings

from memoryapp.llm import judge, onnx
from memoryapp.search import embedder, reranker, topics

logger = logging.getLogger(__name__)

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 15, 3600


def load_or_fetch(*, recalls: bool = True) -> None:
    """Load the models that are on disk, and fetch the others in the background until that works."""
    _load_or_fetch(settings.EMBEDDING_MODEL, embedder.download, _warm_up if recalls else embedder.available)
    if recalls:
        _load_or_fetch(settings.RERANK_MODEL, reranker.download, reranker.available)
    threading.Thread(target=_fetch_judge, daemon=True).start()


def _warm_up() -> None:
    embedder.warm_up()
    topics.warm_up()


def _load_or_fetch(name: str, download: Callable[[], object], load: Callable[[], object]) -> None:
    try:
        with onnx.without_downloads():
            load()
    except onnx.NotOnDisk:
        logger.warning("Fetching the model %s. Search works without it meanwhile.", name)
        onnx.awaited.add(name)
        threading.Thread(target=_fetch, args=(name, download, load), daemon=True).start()


def _fetch(name: str, download: Callable[[], object], load: Callable[[], object]) -> None:
    def fetched() -> bool:
        try:
            download()
        except Exception as error:  # noqa: BLE001 (the hub, the tokenizer and the runtime each raise their own)
            logger.warning("The model %s could not be fetched, and will be tried again: %s", name, error)
            return False
        return True

    _until(fetched)
    onnx.awaited.discard(name)
    load()


def _fetch_judge() -> None:
    def fetched() -> bool:
        judge.download()
        return judge.state() != "missing" or onnx.is_folder(settings.JUDGE_MODEL)

    _until(fetched)


def _until(done: Callable[[], bool]) -> None:
    wait = FIRST_WAIT_SECONDS
    while not done():
        time.sleep(wait)
        wait = min(2 * wait, LONGEST_WAIT_SECONDS)
