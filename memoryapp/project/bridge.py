"""Serving Django's WSGI handler from an ASGI server.

a2wsgi passes each part of a request and of its answer between the event loop and a thread. Here a small request goes
to its thread whole, and an answer that is not streamed comes back whole.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import Body, build_environ
from django.core.exceptions import BadRequest

SMALL_BODY_BYTES = 65_536
Message = dict[str, Any]


class Bridge:
    def __init__(self, application: Callable[..., Any], threads: int) -> None:
        self._application = application
        self.executor = ThreadPoolExecutor(threads, thread_name_prefix="WSGI")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        loop = asyncio.get_running_loop()
        environ: Any = build_environ(scope, Body(loop, receive))
        if _is_small(environ):
            try:
                environ["wsgi.input"] = BytesIO(await _whole_body(receive))
            except BadRequest:
                await send({"type": "http.response.start", "status": 400, "headers": []})
                await send({"type": "http.response.body"})
                return

        def stream(message: Message) -> None:
            asyncio.run_coroutine_threadsafe(send(message), loop).result()

        for message in await loop.run_in_executor(self.executor, copy_context().run, self._answer, environ, stream):
            await send(message)

    def _answer(self, environ: Any, stream: Callable[[Message], None]) -> list[Message]:
        """Run the application, and return the messages that are still to be sent."""
        start: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [
                (name.lower().encode("latin1"), text.strip().encode("latin1")) for name, text in headers
            ]

        response = self._application(environ, start_response)
        try:
            if not getattr(response, "streaming", False):
                return [start, {"type": "http.response.body", "body": b"".join(response)}]
            stream(start)
            for chunk in response:
                stream({"type": "http.response.body", "body": chunk, "more_body": True})
            return [{"type": "http.response.body"}]
        finally:
            if hasattr(response, "close"):
                response.close()


def _is_small(environ: Any) -> bool:
    length = environ.get("CONTENT_LENGTH", "")
    return bool(length.isdecimal() and int(length[:20]) <= SMALL_BODY_BYTES)


async def _whole_body(receive: Any) -> bytes:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part.get("body", b"") for part in parts)
