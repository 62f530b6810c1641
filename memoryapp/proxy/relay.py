"""Passing the upstream's answer on. A turn is stored before its first byte goes, and a reply before its last."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from django.utils import timezone

from accounts.actor import Actor
from memoryapp.activity import usage
from memoryapp.llm import providers
from memoryapp.proxy import streams, upstream
from memoryapp.proxy.dialects import ANTHROPIC, Dialect
from memoryapp.proxy.exchange import Exchange

logger = logging.getLogger(__name__)

NOT_KEPT = "Wellkept could not store this reply."
CUT_OFF = "The model's server broke off before the reply was finished."


async def answer(send: Any, status: int, headers: Mapping[str, str], body: bytes) -> None:
    await _start(send, status, {"content-type": "application/json", **headers, "content-length": str(len(body))})
    await send({"type": "http.response.body", "body": body})


async def _start(send: Any, status: int, headers: Mapping[str, str]) -> None:
    encoded = [(name.lower().encode(), value.encode("latin-1", "replace")) for name, value in headers.items()]
    await send(
        {"type": "http.response.start", "status": status, "headers": [*encoded, (b"cache-control", b"no-store")]}
    )


class Relay:
    def __init__(
        self,
        actor: Actor,
        dialect: Dialect,
        exchange: Exchange | None,
        in_thread: Callable[..., Awaitable[Any]],
        send: Any,
    ) -> None:
        self._actor = actor
        self._dialect, self._exchange, self._in_thread, self._send = dialect, exchange, in_thread, send
        self._stream = dialect.stream()
        self._turn_kept = asyncio.ensure_future(self._keep_turn())
        self._reply_kept: asyncio.Future[None] | None = None

    async def run(self, client: Any, request: Any, receive: Any) -> None:
        """Forward the request. If the client leaves, stop the model and keep what it had said."""
        work, leaving = asyncio.ensure_future(self._forward(client, request)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            work.cancel()
            self._count_tokens(self._stream.usage)
            try:
                with suppress(asyncio.CancelledError):
                    await work
            finally:
                # A failure to store was told to the client where it could be.
                with suppress(Exception):
                    await self._keep_reply(self._stream.reply())

    def _count_tokens(self, counts: object) -> None:
        provider = "anthropic" if self._dialect is ANTHROPIC else "compatible"
        usage.count_proxy_tokens(self._actor, providers.read(provider, {"usage": counts}))

    async def _keep_turn(self) -> None:
        if self._exchange:
            await self._in_thread(self._exchange.keep_turn, timezone.now())

    async def _keep_reply(self, reply: object) -> None:
        """Store the reply once, and go on with that even if the caller is cancelled."""

        async def keep() -> None:
            await self._turn_kept
            if self._exchange:
                await self._in_thread(self._exchange.keep_reply, reply, timezone.now())

        self._reply_kept = self._reply_kept or asyncio.ensure_future(keep())
        await asyncio.shield(self._reply_kept)

    async def _forward(self, client: Any, request: Any) -> None:
        import httpx2

        try:
            response = await client.send(request, stream=True)
            try:
                await asyncio.shield(self._turn_kept)
                if response.is_success and response.headers.get("content-type", "").startswith("text/event-stream"):
                    await self._pass_stream(response, httpx2.HTTPError)
                else:
                    await self._pass_whole(response, await response.aread())
            finally:
                await asyncio.shield(response.aclose())
        except httpx2.HTTPError as error:
            raise upstream.failure(error) from None

    def _headers(self, response: Any) -> dict[str, str]:
        headers = {name: value for name, value in response.headers.items() if name.startswith(upstream.PASSED_BACK)}
        if self._exchange and (place := self._exchange.place):
            headers["x-wellkept-context"] = str(self._exchange.context_id)
            headers["x-wellkept-conversation"] = quote(place.conversation, safe=":")
        return headers

    async def _pass_whole(self, response: Any, content: bytes) -> None:
        status, headers, body = response.status_code, self._headers(response), upstream.json_in(content)
        if response.is_success and isinstance(body, dict):
            self._count_tokens(body.get("usage"))
            await self._keep_reply(self._dialect.reply_in(body))
        else:
            await self._keep_reply(None)
            status, body = upstream.refusal(self._dialect, status, body)
            content, headers["content-type"] = json.dumps(body).encode(), "application/json"
        await answer(self._send, status, headers, content)

    async def _pass_stream(self, response: Any, broken: type[Exception]) -> None:
        await _start(self._send, response.status_code, self._headers(response) | {"x-accel-buffering": "no"})
        stream, last = self._stream, b""
        with suppress(broken):
            async for event in streams.events(response.aiter_bytes()):
                stream.take(event)
                if stream.closed:
                    last = event
                    break
                await self._send({"type": "http.response.body", "body": event, "more_body": True})
        if not (stream.closed or stream.finished):
            last = self._error_event(CUT_OFF)
        try:
            await self._keep_reply(stream.reply())
        except Exception as error:  # noqa: BLE001 - its message may quote the reply
            logger.error("A streamed reply was not stored (%s).", type(error).__name__)
            last = self._error_event(NOT_KEPT)
        await self._send({"type": "http.response.body", "body": last})

    def _error_event(self, message: str) -> bytes:
        data = json.dumps(self._dialect.error(502, message, upstream.UpstreamFailed.code))
        name = "event: error\n" if self._dialect is ANTHROPIC else ""
        return f"{name}data: {data}\n\n".encode()
