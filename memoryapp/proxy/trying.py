"""A chat in the panel, on the proxy's own path. With no model to forward to, it only recalls and remembers."""

import threading
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Problem, RateLimited
from memoryapp.common.choices import Kind, Status
from memoryapp.common.deadline import run_within
from memoryapp.conversations.mending import turns_of
from memoryapp.llm import providers
from memoryapp.llm.replies import at, listed
from memoryapp.models import Record
from memoryapp.proxy import upstream
from memoryapp.proxy.admission import Chat
from memoryapp.proxy.dialects import ANTHROPIC, OPENAI
from memoryapp.proxy.exchange import begin
from memoryapp.recall.provider_messages import WITHHELD
from memoryapp.records.turns import ROLES, Json
from memoryapp.scopes.queries import own_scopes

TURNS_SENT = 40
# Anthropic wants a limit.
REPLY_TOKENS = 4096
# Each holds one of the panel's threads while its model answers.
_at_once = threading.BoundedSemaphore(4)


@dataclass(frozen=True)
class Tried:
    """`unkept` is a reply that was not stored, and `failure` says why none came."""

    unkept: str = ""
    failure: str = ""


def model_server() -> upstream.Upstream | None:
    dialects = (ANTHROPIC, OPENAI) if settings.LLM_PROVIDER == "anthropic" else (OPENAI, ANTHROPIC)
    return next(filter(None, map(upstream.configured, dialects)), None)


def say(*, actor: Actor, purpose: str, conversation: str, text: str, now: datetime) -> Tried:
    actor = replace(actor, default_purpose=actor.purpose(purpose))
    messages = [*_transcript(actor, purpose, conversation), {"role": "user", "content": text}]
    exchange = begin(actor=actor, chat=Chat(conversation), messages=messages, now=now)
    exchange.keep_turn(now)
    reply = None
    try:
        if server := model_server():
            reply = _ask(server, exchange.messages)
    except Problem as problem:
        return Tried(failure=problem.detail)
    finally:
        exchange.keep_reply(reply, timezone.now())
    said = turns_of(reply) if isinstance(reply, dict) and not exchange.reply_is_kept else []
    return Tried(unkept="\n".join(turn.text for turn in said))


def _transcript(actor: Actor, purpose: str, conversation: str) -> list[Json]:
    stored = Record.objects.filter(
        scope__in=own_scopes(actor), purpose=purpose, conversation=conversation, kind=Kind.MESSAGE
    )
    turns = list(stored.exclude(status=Status.ERASED).select_related("head").order_by("-position")[:TURNS_SENT])[::-1]
    return [
        {
            "role": ROLES.get(turn.current.origin, "user"),
            "content": (turn.status == Status.ACTIVE and turn.given.text) or WITHHELD,
        }
        for turn in turns
    ]


def _ask(server: upstream.Upstream, messages: list[Json]) -> Any:
    if not _at_once.acquire(blocking=False):
        raise RateLimited("Too many people are trying the model just now. Say it again in a moment.", retry_after=5)
    try:
        return run_within(settings.LLM_TIMEOUT_TOTAL, _reply_to(server, messages))
    except Problem:
        raise
    except Exception as error:  # noqa: BLE001 - any of them may quote the request
        raise upstream.failure(error) from None
    finally:
        _at_once.release()


async def _reply_to(server: upstream.Upstream, messages: list[Json]) -> Any:
    async with upstream.new_client() as client:

        async def fetch(path: str, body: Json | None = None) -> Any:
            response = await client.send(server.request(client, path, body, {}))
            if not isinstance(answer := upstream.json_in(response.content), dict) or not response.is_success:
                raise upstream.UpstreamFailed(
                    at(upstream.refusal(server.dialect, response.status_code, answer)[1], "error", "message")
                )
            return answer

        model = _usual_model(server) or at(next(iter(listed(at(await fetch("models"), "data"))), None), "id")
        limit = {"max_tokens": REPLY_TOKENS} if server.dialect is ANTHROPIC else {}
        return server.dialect.reply_in(
            await fetch(server.dialect.chat_path, {"model": model, "messages": messages, **limit})
        )


def _usual_model(server: upstream.Upstream) -> str | None:
    """Return the model that is set for this server. With none, the first that it lists is used."""
    if server.provider is None:
        return settings.PROXY["model"] or None
    needs_naming = server.provider == "compatible" and server.provider != settings.LLM_PROVIDER
    return settings.PROXY["model"] or (None if needs_naming else providers.resolve(server.provider).name)
