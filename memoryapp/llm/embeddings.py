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
        # A loop of its own, since only cancelling bounds a server that drips its answer.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="embeddings", daemon=True).start()

    def embed(self, texts: Sequence[str], seconds: float) -> NDArray[np.float64]:
        """A row for each text, or SendFailed. A text may be sent before it is checked, so credentials are left out."""
        beginnings = [secrets.redact(text)[: self._most_chars] for text in texts]
        exchange = asyncio.wait_for(self._exchange(beginnings), seconds)
        try:
            response = asyncio.run_coroutine_threadsafe(exchange, self._loop).result()
        except Exception as error:  # noqa: BLE001 - any of them may quote the request or the reply
            raise SendFailed(transport.explain(error)) from None
        return _rows(transport.body(response), len(texts))

    async def _exchange(self, texts: list[str]) -> Any:
        # The SDK would ask for base64, which not every server speaks.
        response = (await self._create(model=self._model, input=texts, encoding_format="float")).http_response
        await response.aread()
        return response


def _rows(reply: Any, count: int) -> NDArray[np.float64]:
    items = listed(at(reply, "data"))
    try:
        by_index = {item.get("index", pair): item["embedding"] for pair, item in enumerate(items)}
        rows = np.array([by_index[pair] for pair in range(count)], np.float64)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        rows = np.zeros(0)
    if len(items) != count or rows.ndim != 2:
        raise SendFailed("The provider's reply does not hold one vector for each text.")
    return rows
