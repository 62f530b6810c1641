"""Serving Django's WSGI handler from an ASGI server. A thread never waits for a client, to send or to take."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from io import RawIOBase
from typing import IO, Any, NoReturn

from a2wsgi.wsgi import build_environ

from memoryapp.common import limits
from memoryapp.project import bodies
from memoryapp.project.bodies import Message

CHUNK_BYTES = 65_536
NO_ROOM = "There is no room to receive the request. Nothing was changed. Try again later."


class _BodyWanted(BaseException):
    """Django has let a request in, and begins to read it. As no Exception, it passes every handler."""


class _NotYetRead(RawIOBase):
    def readinto(self, _: Any) -> NoReturn:
        raise _BodyWanted


class Bridge:
    def __init__(self, application: Callable[..., Any], threads: int) -> None:
        self._application = application
        self.executor = ThreadPoolExecutor(threads, thread_name_prefix="WSGI")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        environ: Any = build_environ(scope, _NotYetRead())  # type: ignore[arg-type]
        length = environ.get("CONTENT_LENGTH", "")
        # One byte past the limit is enough for the view to refuse it.
        most = limits.BODY_BYTES + 1
        if length.isdecimal() and (declared := int(length[:20])) >= most:
            # Django judges the caller and the size first, so that no stranger's upload reaches the disk.
            try:
                return await self._serve(dict(environ), send)
            except _BodyWanted:
                is_upload = environ.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data")
                most = min(declared, limits.IMPORT_BYTES + most) if is_upload else most
        with bodies.spool() as body:
            try:
                size = await bodies.read_into(body, receive, most)
            except bodies.CutOff:
                return await bodies.refuse(send, 400, "The connection closed before the body had been read.")
            except OSError:
                return await bodies.refuse(send, 503, NO_ROOM)
            # Django would read a chunked body, which has no length, as empty.
            return await self._serve(environ | {"wsgi.input": body, "CONTENT_LENGTH": str(size)}, send)

    async def _serve(self, environ: Any, send: Any) -> None:
        loop, stream = asyncio.get_running_loop(), _Stream(send)
        try:
            for message in await loop.run_in_executor(self.executor, copy_context().run, self._answer, environ, stream):
                await stream.drained()
                await send(message)
        finally:
            stream.close()

    def _answer(self, environ: Any, stream: "_Stream") -> list[Message]:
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
            stream.begin(start)
            for chunk in response:
                stream.write(chunk)
            return [{"type": "http.response.body"}]
        finally:
            if hasattr(response, "close"):
                response.close()


class _Stream:
    """A streamed answer. Its thread writes as fast as it can, and the event loop sends as fast as the client takes."""

    def __init__(self, send: Any) -> None:
        self._send, self._loop = send, asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._waiting: IO[bytes] | None = None
        self._sending: asyncio.Task[None] | None = None
        self._start: Message | None = None
        self._sent = 0

    def begin(self, start: Message) -> None:
        self._start, self._waiting = start, bodies.spool()
        self.write(b"")

    def write(self, chunk: bytes) -> None:
        assert self._waiting
        with self._lock:
            self._waiting.seek(0, os.SEEK_END)
            self._waiting.write(chunk)
        self._loop.call_soon_threadsafe(self._wake)

    async def drained(self) -> None:
        if self._sending:
            await self._sending

    def close(self) -> None:
        if self._sending:
            self._sending.cancel()
        if self._waiting:
            with self._lock:
                self._waiting.close()

    def _wake(self) -> None:
        if self._sending is None or (
            self._sending.done() and not self._sending.cancelled() and not self._sending.exception()
        ):
            self._sending = self._loop.create_task(self._drain())

    async def _drain(self) -> None:
        start, self._start = self._start, None
        if start:
            await self._send(start)
        while chunk := self._next_chunk():
            await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    def _next_chunk(self) -> bytes:
        with self._lock:
            if not self._waiting or self._waiting.closed:
                return b""
            self._waiting.seek(self._sent)
            if not (chunk := self._waiting.read(CHUNK_BYTES)):
                # The client has caught up, so one that keeps pace never needs the disk.
                self._waiting.truncate(0)
            self._sent = self._sent + len(chunk) if chunk else 0
            return chunk
