"""One call through an official SDK: to the configured address only, within a deadline, with errors in our words."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from django.conf import settings

from memoryapp.common.deadline import run_within
from memoryapp.llm.interface import SendFailed

MOST_BYTES = 4 * 1024 * 1024
TIMED_OUT = "The provider did not answer in time."
HINTS = {
    400: "It did not accept the request: check the model's settings and context window.",
    401: "Check the key.",
    403: "Check what the key may do.",
    404: "Check the address and the model's name.",
    429: "The rate limit or the quota is used up.",
}


def client_for(connect: Callable[..., Any], endpoint: dict[str, str], *, timeout: float | None, retries: int) -> Any:
    import httpx2

    client = connect(
        base_url=endpoint["url"],
        # Without a key the SDKs go looking for one.
        api_key=endpoint["key"] or "none",
        timeout=timeout,
        max_retries=retries,
        http_client=httpx2.AsyncClient(follow_redirects=False, trust_env=False),
    )
    # Both SDKs read *_CUSTOM_HEADERS from the environment, and have no option against it.
    client._custom_headers = {}
    return client


def call(name: str, connect: Callable[..., Any], request: Callable[[Any], Awaitable[Any]], seconds: float) -> Any:
    """Return the reply's JSON value, or its text if it never claimed to be JSON. The SDK retries transport errors."""
    endpoint = settings.LLM_PROVIDERS[name]
    client = client_for(connect, endpoint, timeout=settings.LLM_TIMEOUT, retries=settings.LLM_RETRIES)

    async def exchange() -> Any:
        async with client:
            return await fetched(request(client))

    try:
        response = run_within(seconds, exchange())
    except Exception as error:  # noqa: BLE001 - any of them may quote the request or the reply
        raise SendFailed(explain(error)) from None
    return body(response)


async def fetched(request: Awaitable[Any]) -> Any:
    """Await an SDK's raw response, and return the HTTP response with its body read."""
    response = (await request).http_response
    await response.aread()
    return response


def explain(error: Exception) -> str:
    if isinstance(status := getattr(error, "status_code", None), int):
        return f"The provider answered with HTTP {status}. {HINTS.get(status, '')}".strip()
    # Each SDK has its own classes of these names.
    kind = type(error).__name__
    if kind in ("TimeoutError", "APITimeoutError"):
        return TIMED_OUT
    if kind == "APIConnectionError":
        return "The connection to the provider failed or broke off."
    return f"The call to the provider failed ({kind})."


def body(response: Any) -> Any:
    if len(response.content) > MOST_BYTES:
        raise SendFailed(f"The provider's reply is larger than {MOST_BYTES // 2**20} MB.")
    try:
        return json.loads(response.content, parse_constant=_not_json)
    except (ValueError, RecursionError):
        if "json" in response.headers.get("content-type", "").lower():
            raise SendFailed("The provider's reply is broken JSON.") from None
        return response.content.decode(errors="replace")


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)
