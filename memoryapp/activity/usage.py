"""This process's counts of use by application, for /metrics. Counting reads and writes no table."""

from uuid import UUID

from prometheus_client import CollectorRegistry, Counter

from accounts.actor import Actor
from accounts.models import KeyKind
from memoryapp.llm.interface import Completion

MOST_APPLICATIONS = 200

USAGE = CollectorRegistry()
CALLS = Counter("wellkept_application_calls", "Calls that were admitted.", ["application"], registry=USAGE)
RECALLS = Counter("wellkept_recalls", "Recalls, found or empty.", ["application", "result"], registry=USAGE)
PROXY_TOKENS = Counter(
    "wellkept_proxy_tokens", "Tokens reported through the chat proxy.", ["application", "kind"], registry=USAGE
)

_named: set[UUID] = set()


def count_call(actor: Actor) -> None:
    CALLS.labels(_application(actor)).inc()


def count_recall(actor: Actor, entries: int) -> None:
    RECALLS.labels(_application(actor), "found" if entries else "empty").inc()


def count_proxy_tokens(actor: Actor, reply: Completion) -> None:
    for kind, tokens in reply.tokens.items():
        PROXY_TOKENS.labels(_application(actor), kind).inc(tokens)


def _application(actor: Actor) -> str:
    """Return the id of an organisation's key. People's own keys and sign-ins are only told apart by their kind."""
    if actor.key is None or actor.key.kind not in (KeyKind.APP, KeyKind.SOURCE):
        return actor.via
    if len(_named) < MOST_APPLICATIONS:
        _named.add(actor.key.id)
    return str(actor.key.id) if actor.key.id in _named else "other"
