"""/mcp: who is let in. Django's middleware does not run here, so this checks the host and tends the connections."""

import json
from concurrent.futures import Executor
from functools import partial
from importlib import import_module
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

from accounts import keys
from accounts.actor import Actor
from accounts.errors import Forbidden, Problem, Unauthenticated
from accounts.outages import as_problem
from accounts.tokens import token_in
from memoryapp.api.asgi import check_host, in_thread
from memoryapp.api.views import refusal_headers
from memoryapp.oauth import tokens as oauth
from memoryapp.oauth.addresses import challenge

# JSON-RPC leaves this code to the server.
REFUSED = -32000
HOW_TO_CONNECT = "Make a key on the panel's page Connect."


class Endpoint:
    """An ASGI application. It shares Django's threads, and so their database connections."""

    def __init__(self, threads: Executor) -> None:
        self.in_thread = partial(in_thread, threads)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        request = ASGIRequest(scope, BytesIO())
        try:
            actor = await self.in_thread(_admit, request)
        except Exception as error:
            if (problem := as_problem(error)) is None:
                raise
            await _refuse(problem, request, send)
            return
        # The SDK is slow to import, and many installations never use it.
        server = await self.in_thread(import_module, "memoryapp.mcp.server")
        await server.answer(actor, self.in_thread, scope, receive, send)


def _admit(request: ASGIRequest) -> Actor:
    check_host(request)
    if not (token := token_in(request.headers.get("Authorization", ""))):
        detail = "Send an agent key in the header Authorization: Bearer KEY, or sign in by OAuth."
        raise Unauthenticated(f"{detail} {HOW_TO_CONNECT}")
    clients_hosts: list[str] = []
    if token.startswith(keys.KEY_PREFIX):
        actor = keys.authenticate(token=token, now=timezone.now())
    else:
        actor, clients_hosts = oauth.authenticate(request, token, timezone.now())
    origin, hosts = request.headers.get("Origin"), [*settings.ALLOWED_HOSTS, *clients_hosts]
    if origin and not validate_host(split_domain_port(origin.partition("://")[2])[0], hosts):
        raise Forbidden("A page of another site cannot call this address.")
    if not (actor.is_agent and actor.default_purpose):
        raise Forbidden(f"MCP takes only an agent key that has a default purpose. {HOW_TO_CONNECT}")
    return actor


async def _refuse(problem: Problem, request: ASGIRequest, send: Any) -> None:
    error = {"code": REFUSED, "message": problem.detail, "data": {"code": problem.code}}
    named = {"Content-Type": "application/json", **refusal_headers(problem)}
    if isinstance(problem, Unauthenticated):
        named["WWW-Authenticate"] = challenge(request)
    headers = [(name.lower().encode(), value.encode()) for name, value in named.items()]
    body = json.dumps({"jsonrpc": "2.0", "id": None, "error": error}).encode()
    await send({"type": "http.response.start", "status": problem.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
