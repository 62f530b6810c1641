"""One call through an official SDK: to the configured address only, within a deadline, with errors in our words."""

import json
import re
import ssl
import time
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from django.conf import settings
from django.utils.http import parse_http_date_safe

from memoryapp.common.deadline import run_within
from memoryapp.llm.interface import Outage, SendFailed

MOST_BYTES = 4 * 1024 * 1024
LONGEST_SLEEP = 5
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

    try:
        # Made apart, since turning `trust_env` off against the proxy variables would turn SSL_CERT_FILE off too.
        trusted = httpx2.create_ssl_context(trust_env=endpoint["url"].lower().startswith("https:"))
    except OSError:
        raise SendFailed("SSL_CERT_FILE does not name a readable file of certificates.") from None
    client = connect(
        base_url=endpoint["url"],
        # Without a key the SDKs go looking for one.
        api_key=endpoint["key"] or "none",
        timeout=timeout,
        max_retries=retries,
        http_client=httpx2.AsyncClient(
            follow_redirects=False, trust_env=False, verify=trusted, event_hooks={"response": [_leave_long_waits]}
        ),
    )
    # Both SDKs read *_CUSTOM_HEADERS from the environment, and have no option against it.
    client._custom_headers = {}
    return client


async def _leave_long_waits(response: Any) -> None:
    """Stop the SDK from sleeping through a long Retry-After, which holds a thread. A job waits in the queue instead."""
    if _seconds_until(response.headers.get("retry-after", "")) > LONGEST_SLEEP:
        response.headers["x-should-retry"] = "false"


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
        raise failure(error) from None
    return body(response)


async def fetched(request: Awaitable[Any]) -> Any:
    """Await an SDK's raw response, and return the HTTP response with its body read."""
    response = (await request).http_response
    await response.aread()
    return response


def failure(error: Exception) -> SendFailed:
    """Say in our words why a call failed, and whether it is an outage."""
    if isinstance(status := getattr(error, "status_code", None), int):
        asked = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
        outage = Outage(status, _seconds_until(asked)) if status in (408, 429) or status >= 500 else None
        return SendFailed(f"The provider answered with HTTP {status}. {HINTS.get(status, '')}".strip(), outage, status)
    # Each SDK has its own classes of these names.
    kind = type(error).__name__
    if kind in ("TimeoutError", "APITimeoutError"):
        return SendFailed(TIMED_OUT, Outage())
    if _is_untrusted(error):
        return SendFailed("The provider's certificate is not trusted. For a private authority, set SSL_CERT_FILE.")
    if kind == "APIConnectionError":
        return SendFailed("The connection to the provider failed or broke off.", Outage())
    return SendFailed(f"The call to the provider failed ({kind}).")


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _seconds_until(retry_after: str) -> float:
    """Read a Retry-After header, which holds seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    return max(0.0, (parse_http_date_safe(retry_after) or 0) - time.time())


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
