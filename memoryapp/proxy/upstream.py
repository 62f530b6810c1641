"""Where the proxy forwards to, and what passes to and from there beside the body."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from accounts.errors import Problem
from memoryapp.llm import providers
from memoryapp.llm.replies import at
from memoryapp.proxy.dialects import ANTHROPIC, Dialect

SENT_ON = ("anthropic-version", "anthropic-beta", "openai-beta")
PASSED_BACK = ("content-type", "retry-after", "x-should-retry", "x-ratelimit-", "anthropic-ratelimit-", "request-id")
CONNECT_SECONDS = 10


class UpstreamFailed(Problem):
    status = 502
    code = "upstream_failed"


class NoUpstream(Problem):
    status = 503
    code = "no_upstream"


@dataclass(frozen=True)
class Upstream:
    """`url` ends where an OpenAI client's base address does."""

    url: str
    key: str
    dialect: Dialect
    # None for WELLKEPT_PROXY_URL.
    provider: str | None

    def request(self, client: Any, path: str, body: object, given: Mapping[str, str]) -> Any:
        """Build a request that has the operator's key, and nothing of the caller's but its versions."""
        headers = {name: given[name] for name in SENT_ON if name in given}
        if self.dialect is ANTHROPIC:
            headers = {"anthropic-version": "2023-06-01", **headers, **({"x-api-key": self.key} if self.key else {})}
        elif self.key:
            headers["authorization"] = f"Bearer {self.key}"
        if body is None:
            return client.build_request("GET", f"{self.url}/{path}", headers=headers)
        headers["content-type"] = "application/json"
        return client.build_request("POST", f"{self.url}/{path}", headers=headers, content=json.dumps(body).encode())


def configured(dialect: Dialect) -> Upstream | None:
    """Choose the server. For OpenAI's format the proxy's own address comes first, and for Anthropic's it comes last."""
    ours = sorted(("openai", "compatible"), key=lambda name: name != settings.LLM_PROVIDER)
    for name in ("anthropic", None) if dialect is ANTHROPIC else (None, *ours):
        endpoint = settings.LLM_PROVIDERS.get(name, {}) if name else settings.PROXY
        if providers.is_configured(name) if name else endpoint["url"]:
            url = endpoint["url"].rstrip("/") + ("/v1" if name == "anthropic" else "")
            return Upstream(url, endpoint["key"], dialect, name)
    return None


def required(dialect: Dialect) -> Upstream:
    if found := configured(dialect):
        return found
    raise NoUpstream(what_is_missing(dialect))


def what_is_missing(dialect: Dialect) -> str:
    setting = "WELLKEPT_ANTHROPIC_KEY" if dialect is ANTHROPIC else "WELLKEPT_PROXY_URL"
    return f"Wellkept has no model to forward to. Whoever runs it must set {setting}."


def new_client() -> Any:
    import httpx2

    return httpx2.AsyncClient(
        trust_env=False,
        verify=httpx2.create_ssl_context(),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        timeout=httpx2.Timeout(settings.LLM_TIMEOUT_TOTAL, connect=CONNECT_SECONDS),
    )


def failure(error: Exception) -> UpstreamFailed:
    """Say why no answer came, in our words: the error's own could quote the request."""
    slow = "Timeout" in type(error).__name__
    return UpstreamFailed(
        f"The model's server {'did not answer in time' if slow else 'could not be reached, or broke off'}."
    )


def refusal(dialect: Dialect, status: int, body: Any) -> tuple[int, Any]:
    """Return the status and the body by which the client is told of the upstream's error."""
    if status == 401 or status < 400:
        # The client's own key is fine, and the upstream's message may quote part of the operator's.
        cause = "refused Wellkept's key" if status == 401 else f"answered with HTTP {status}, and no reply"
        return 502, dialect.error(502, f"The model's server {cause}.", UpstreamFailed.code)
    if dialect.is_error(body):
        return status, body
    said = (at(body, *path) for path in (("error", "message"), ("error",), ("message",), ("detail",)))
    message = next((text for text in said if isinstance(text, str)), f"The model's server answered with HTTP {status}.")
    return status, dialect.error(status, message, UpstreamFailed.code)


def json_in(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None
