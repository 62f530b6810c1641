"""Receiving a request's body on the event loop, with a deadline, so that a slow sender holds no thread."""

import asyncio
import json
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings

from memoryapp.common import limits

IN_MEMORY_BYTES = 262_144
Message = dict[str, Any]


class CutOff(Exception):
    """The connection closed before the body's end. No view may act on a part."""


class Deadline:
    """Stands between the server and an application. A body that stalls gets a 408, and the application a disconnect."""

    def __init__(self, receive: Any, send: Any) -> None:
        self._receive, self._send = receive, send
        # Each wait draws on this, and each byte adds to it, so a trickle runs out as a silence does.
        self._seconds: float = limits.BODY_SECONDS
        self._reading, self._answered, self._refused = True, False, False

    async def receive(self) -> Message:
        if self._refused:
            return {"type": "http.disconnect"}
        message: Message
        if not self._reading:
            message = await self._receive()
            return message
        clock = asyncio.get_running_loop().time
        ends = clock() + self._seconds
        try:
            async with asyncio.timeout_at(ends):
                message = await self._receive()
        except TimeoutError:
            await self._refuse()
            return {"type": "http.disconnect"}
        earned = len(message.get("body", b"")) / limits.BODY_BYTES_A_SECOND
        self._seconds = min(max(ends - clock(), 0) + earned, limits.BODY_SECONDS)
        self._reading = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if not self._refused:
            self._answered = True
            await self._send(message)

    async def _refuse(self) -> None:
        if not self._answered:
            await refuse(self._send, 408, "The request's body did not arrive in time. Nothing was changed.")
        self._refused = True


async def refuse(send: Any, status: int, detail: str) -> None:
    """Answer before the body's end, which leaves the connection unfit for another request."""
    problem = {"status": status, "code": "unavailable" if status >= 500 else "invalid", "detail": detail}
    headers = [(b"content-type", b"application/problem+json"), (b"connection", b"close")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(problem).encode()})


def spool() -> IO[bytes]:
    """Return a buffer that moves to a nameless file once it is large."""
    return SpooledTemporaryFile(IN_MEMORY_BYTES, dir=settings.FILE_UPLOAD_TEMP_DIR)


async def read_into(body: IO[bytes], receive: Any, most: int) -> int:
    """Receive the body, or its first `most` bytes, and return its size."""
    more = True
    while more and body.tell() < most:
        message = await receive()
        if message["type"] != "http.request":
            raise CutOff
        body.write(message.get("body", b"")[: most - body.tell()])
        more = message.get("more_body", False)
    size = body.tell()
    body.seek(0)
    return size
