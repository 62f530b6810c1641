from collections.abc import Iterable
from uuid import UUID

from typing_extensions import TypedDict

from accounts.keys import visible_keys
from memoryapp.api.idempotency import loads, shown
from memoryapp.api.routing import Call, router, shaped
from memoryapp.organisation.connecting import Lines, NewConnection, connect

route = router("keys")


class Connection(TypedDict):
    """`id` is the key's. `key` and `lines` are shown once: a replay has null and none."""

    id: UUID
    kind: str
    name: str
    default_purpose: str | None
    proxy: str | None
    key: str | None
    lines: list[Lines]
    warnings: list[str]


@loads("connection")
def _again(call: Call, ids: list[UUID]) -> Iterable[Connection]:
    found = visible_keys(call.actor).filter(id__in=ids)
    return [shaped(Connection, key, key=None, lines=[], warnings=[]) for key in found]


@route("POST", "/connections", 201)
def create_connection(call: Call, body: NewConnection) -> Connection:
    """Make a key for what is being connected, with the lines to paste into it. Admins only."""
    made = connect(actor=call.actor, new=body, now=call.now)
    return shown("connection", shaped(Connection, made.key, key=made.secret, lines=made.lines, warnings=made.warnings))
