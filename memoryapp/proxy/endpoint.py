"""The chat proxy's routes, as an ASGI application. A stream holds no thread while it waits for the model."""

import asyncio
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import Any
from weakref import WeakKeyDictionary

from django.core.handlers.asgi import ASGIRequest
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, TooLarge
from accounts.outages import as_problem
from memoryapp.api.asgi import check_host, in_thread
from memoryapp.api.views import WrongMethod, refusal_headers
from memoryapp.proxy import admission, chat_apps, upstream
from memoryapp.proxy.dialects import ANTHROPIC, OPENAI, Dialect
from memoryapp.proxy.exchange import Exchange, begin
from memoryapp.proxy.relay import Relay, answer
from memoryapp.records.turns import Json

CHAT, MESSAGES, COUNT, MODELS = PATHS = (
    "/v1/chat/completions",
    "/v1/messages",
    "/v1/messages/count_tokens",
    "/v1/models",
)
# Pictures come inside the body.
BODY_BYTES = 32_000_000
# Threads of its own, so that a rush of chats queues here and not in front of the panel.
THREADS = 4


class Endpoint:
    def __init__(self) -> None:
        self._in_thread = partial(in_thread, ThreadPoolExecutor(THREADS, thread_name_prefix="proxy"))
        self._clients: WeakKeyDictionary[asyncio.AbstractEventLoop, Any] = WeakKeyDictionary()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        names_a_version = any(name == b"anthropic-version" for name, _ in scope["headers"])
        is_anthropic = names_a_version if scope["path"] == MODELS else scope["path"] != CHAT
        dialect = ANTHROPIC if is_anthropic else OPENAI
        try:
            await self._serve(dialect, scope, receive, send)
        except Exception as error:
            if (problem := as_problem(error)) is None:
                raise
            body = dialect.error(problem.status, problem.detail, problem.code, problem.field)
            await answer(send, problem.status, refusal_headers(problem), json.dumps(body).encode())

    async def _serve(self, dialect: Dialect, scope: Any, receive: Any, send: Any) -> None:
        check_host(received := ASGIRequest(scope, BytesIO()))
        headers, path = received.headers, scope["path"]
        if scope["method"] != (method := "GET" if path == MODELS else "POST"):
            raise WrongMethod(f"This route takes {method}.")
        actor = await self._in_thread(admission.admit, headers, timezone.now())
        target, exchange, body = upstream.required(dialect), None, None
        if (content := await _content(receive)) is None:
            return
        if path != MODELS:
            exchange, body = await self._in_thread(_prepare, actor, dialect, headers, content, path == COUNT)
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients.setdefault(loop, await self._in_thread(upstream.new_client))
        client = self._clients[loop]
        request = target.request(client, path.removeprefix("/v1/"), body, headers)
        await Relay(actor, dialect, exchange, self._in_thread, send).run(client, request, receive)


async def _content(receive: Any) -> bytearray | None:
    """Read the body, or return None if the client leaves first."""
    content = bytearray()
    while (message := await receive())["type"] == "http.request":
        content += message.get("body", b"")
        if len(content) > BODY_BYTES:
            raise TooLarge(f"A request to the chat proxy holds at most {BODY_BYTES:,} bytes.")
        if not message.get("more_body"):
            return content
    return None


def _prepare(
    actor: Actor, dialect: Dialect, headers: Mapping[str, str], content: bytes, only_counting: bool
) -> tuple[Exchange, Json]:
    if not isinstance(body := upstream.json_in(content), dict):
        raise Invalid("The body must be a JSON object.", field="body")
    actor, chat = admission.for_person(actor, dialect, headers, body), admission.chat_of(actor, headers)
    if isinstance(model := body.get("model"), str) and model.endswith(chat_apps.NO_MEMORY):
        body["model"], chat = model.removesuffix(chat_apps.NO_MEMORY), replace(chat, task=True)
    try:
        chat = replace(chat, task=chat.task or only_counting)
        exchange = begin(actor=actor, chat=chat, messages=body.get("messages"), now=timezone.now())
    except RecursionError:
        raise TooLarge("messages: This is nested too deeply.", field="messages") from None
    return exchange, body | {"messages": exchange.messages}
