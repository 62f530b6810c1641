"""A TCP relay between two ports of loopback, which can cut or stall the connections that pass through it."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Any, cast

import uvloop

HOST = "127.0.0.1"


class _End(asyncio.Protocol):
    """One socket of a relayed connection. What it reads is written to the other."""

    def __init__(self, relay: "Relay", other: "_End | None" = None) -> None:
        self.relay, self.other, self.is_server = relay, other, other is not None
        self.abandoned = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.relay.ends.add(self)
        self.held: list[bytes] = []
        if self.other:
            self.other.other = self
            self.other.flush()
        elif self.relay.refusing:
            self.transport.abort()
        else:
            self._joining = asyncio.ensure_future(self._join())

    async def _join(self) -> None:
        try:
            await asyncio.get_running_loop().create_connection(lambda: _End(self.relay, self), HOST, self.relay.target)
        except OSError:
            self.transport.abort()

    def data_received(self, data: bytes) -> None:
        if not (self.abandoned or (self.is_server and self.relay.deaf)):
            self.held.append(data)
            self.flush()

    def connection_lost(self, error: Exception | None) -> None:
        self.relay.ends.discard(self)
        if self.other and not self.abandoned:
            self.other.transport.close()

    def flush(self) -> None:
        if self.other and not (self.relay.stalled or self.abandoned):
            if self.transport.is_closing():
                self.other.transport.close()
            elif not self.other.transport.is_closing():
                self.other.transport.writelines(self.held)
            self.held = []


class Relay:
    """Listens on `port`, and passes each connection on to the port `target`."""

    def __init__(self, target: int) -> None:
        self.target = target
        self.ends: set[_End] = set()
        self.refusing = self.stalled = self.deaf = False
        self._loop = uvloop.new_event_loop()
        self._server = self._loop.run_until_complete(self._loop.create_server(lambda: _End(self), HOST, 0))
        self.port: int = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def cut(self, seconds: float = 0) -> None:
        """End every connection, and each new one for a while."""
        self.refusing = True
        self._with_each(lambda end: end.abandoned or end.transport.abort())
        time.sleep(seconds)
        self.refusing = False

    def lose_answers(self, seconds: float) -> None:
        """Pass requests on and drop their answers, then cut. So a commit is made, and its sender never hears."""
        self.deaf = True
        time.sleep(seconds)
        self.refusing = True
        self._with_each(lambda end: end.abandoned or end.transport.abort())
        self.deaf = self.refusing = False

    def stall(self, seconds: float) -> None:
        """Hold all bytes for a while, then deliver them."""
        self.stalled = True
        time.sleep(seconds)
        self.stalled = False
        self._with_each(_End.flush)

    def abandon(self) -> None:
        """Pass nothing more on the present connections, not even their end. New ones work."""
        self._with_each(lambda end: setattr(end, "abandoned", True))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self._with_each(lambda end: end.transport.abort())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _with_each(self, act: Callable[[_End], Any]) -> None:
        async def on_loop() -> None:
            for end in list(self.ends):
                act(end)

        asyncio.run_coroutine_threadsafe(on_loop(), self._loop).result()
