"""A server that speaks OpenAI's embeddings API, reached through its SDK over connections that stay open."""

import asyncio
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryapp.llm import openai_responses, transport
from memoryapp.llm.interface import SendFailed
from memoryapp.llm.replies import at, listed
from memoryapp.text import secrets


class Endpoint:
    def __init__(self, url: str, key: str, model: str, most_chars: int) -> None:
        self._model, self._most_chars = model, most_chars
        client = transport.client_for(openai_responses.connect, {"url": url, "key": key}, timeout=None, retries=0)
        self._create = client.embeddings.with_raw_response.create
        # The connections belong to one event loop, so it lives as long as they do.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="embeddings", daemon=True).start()

    def embed(self, texts: Sequence[str], seconds: float) -> NDArray[np.float64]:
        """Return a row for each text, or raise SendFailed. Credentials are left out, as a text may be unchecked."""
        beginnings = [secrets.redact(text)[: self._most_chars] for text in texts]
        # The SDK would ask for base64, which not every server speaks.
        request = self._create(model=self._model, input=beginnings, encoding_format="float")
        exchange = asyncio.wait_for(transport.fetched(request), seconds)
        try:
            response = asyncio.run_coroutine_threadsafe(exchange, self._loop).result()
        except Exception as error:  # noqa: BLE001 - any of them may quote the request or the reply
            raise transport.failure(error) from None
        return _rows(transport.body(response), len(texts))


def _rows(reply: Any, count: int) -> NDArray[np.float64]:
    items = listed(at(reply, "data"))
    try:
        by_index = {item.get("index", position): item["embedding"] for position, item in enumerate(items)}
        rows = np.array([by_index[position] for position in range(count)], np.float64)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        rows = np.zeros(0)
    if len(items) != count or rows.ndim != 2:
        raise SendFailed("The provider's reply does not hold one vector for each text.")
    return rows
