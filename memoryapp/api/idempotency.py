"""Doing a request with an Idempotency-Key only once.

The answer's outline, which has ids and no words, commits with the change. A replay fills it in under today's checks.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar, cast
from uuid import UUID

from django.db import IntegrityError

from accounts.errors import Conflict, Invalid, NotFound, Problem
from accounts.locks import commit_together, person_named, writing
from accounts.prepared import execute
from accounts.rows import Table, db_value, insert, new
from accounts.tokens import keyed_digest
from memoryapp.activity.log import logging_reads
from memoryapp.api.routing import Answer, Call, Handler
from memoryapp.ledger import log as ledger
from memoryapp.models import Replay
from memoryapp.slices import changes
from memoryapp.slices.waiting import wait_to_read

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
REPLAY_LIFE = timedelta(hours=24)
CODE = re.compile(r"[a-z_]{1,32}")

Shape = TypeVar("Shape", bound=Mapping[str, Any])
Loader = Callable[[Call, list[UUID]], Iterable[Mapping[str, Any]]]
LOADERS: dict[str, Loader] = {}
_REPLAYS = Table(Replay)


class Shown(dict[str, Any]):
    """A thing with someone's words in it. The outline keeps only its noun and id."""

    noun: str
    # Ids that belong to this answer, and that reading the thing again would not give.
    own: Mapping[str, UUID] = {}


class Fixed(str):
    """A sentence of our own, which an outline may keep."""


def shown(noun: str, data: Shape) -> Shape:
    marked = Shown(data)
    marked.noun = noun
    return cast(Shape, marked)


def shown_with(thing: Shape, **ids: UUID) -> Shape:
    """Set fields of a thing that was `shown`, so that a replay has them too."""
    marked = cast(Shown, thing)
    marked.update(ids)
    marked.own = ids
    return thing


def loads(noun: str) -> Callable[[Loader], Loader]:
    """Declare how a replay reads the things that were `shown` under this noun."""
    return lambda loader: LOADERS.setdefault(noun, loader)


def loads_by_id(noun: str) -> Callable[[Handler], Handler]:
    """Declare a function that takes one id, such as a GET route's handler, as the loader for this noun."""

    def register(load: Handler) -> Handler:
        LOADERS[noun] = lambda call, ids: [load(call, thing_id) for thing_id in ids]
        return load

    return register


def once(call: Call, body: bytes, act: Callable[[], Answer[Any]]) -> Answer[Any]:
    request, actor = call.request, call.actor
    given = request.headers.get(HEADER)
    if given is None:
        return act()
    if not 0 < len(given) <= LONGEST_KEY:
        raise Invalid(f"{HEADER}: Use 1 to {LONGEST_KEY} characters.", field=HEADER)
    key = _digest("idempotency", actor.key_id, actor.person and actor.person.handle, given)
    asked = _digest("request", request.method, request.get_full_path(), hashlib.sha256(body).hexdigest())
    if (replay := find_replay(key, asked, call.now)) is None:
        try:
            with commit_together():
                answer = act()
                save_replay(key, asked, answer.status, _outline(answer.data), call.now)
                sliced = changes.begun_here()
            # An answer that was made before a large change's slices is read again, as a replay is.
            if not sliced or (replay := find_replay(key, asked, call.now)) is None:
                return answer
        except (AlreadyAnswered, Problem):
            # A copy of this request may have finished meanwhile, and its change be the very cause of the refusal.
            if (replay := find_replay(key, asked, call.now)) is None:
                raise
            _reload_guest(call)
    # The first copy's process may have died between the slices of its change.
    wait_to_read(call.actor)
    with logging_reads(call.actor, call.now):
        return Answer(replay.status, _filled(replay.outline, _load(call, replay.outline)))


def _digest(use: str, *parts: object) -> UUID:
    return UUID(keyed_digest(use, repr(list(parts)))[:32])


def _reload_guest(call: Call) -> None:
    """Read the person again: the request that won may have saved the new guest under another id."""
    if person := call.actor.person:
        call.actor.person = person_named(person.tenant_id, person.handle) or person


def _outline(data: object) -> Any:
    """Keep ids, numbers, times and codes. Any other text, such as a secret, becomes null."""
    match data:
        case Shown():
            return {"$noun": data.noun, "id": str(data["id"])} | ({"$own": _outline(data.own)} if data.own else {})
        case dict():
            return {name: _outline(value) for name, value in data.items()}
        case list():
            return [_outline(item) for item in data]
        case UUID():
            return str(data)
        case datetime():
            return data.isoformat().replace("+00:00", "Z")
        case Fixed():
            return data
        case str():
            return data if CODE.fullmatch(data) else None
    return data


def _references(outline: Any) -> Iterator[dict[str, str]]:
    if isinstance(outline, dict) and "$noun" in outline:
        yield outline
    elif isinstance(outline, dict | list):
        for part in outline.values() if isinstance(outline, dict) else outline:
            yield from _references(part)


def _load(call: Call, outline: Any) -> dict[tuple[str, str], Any]:
    wanted = defaultdict(list)
    for reference in _references(outline):
        wanted[reference["$noun"]].append(UUID(reference["id"]))
    return {(noun, str(thing["id"])): thing for noun, ids in wanted.items() for thing in LOADERS[noun](call, ids)}


def _filled(outline: Any, things: dict[tuple[str, str], Any]) -> Any:
    if isinstance(outline, list):
        return [_filled(part, things) for part in outline]
    if not isinstance(outline, dict):
        return outline
    if "$noun" not in outline:
        return {name: _filled(value, things) for name, value in outline.items()}
    if (thing := things.get((outline["$noun"], outline["id"]))) is None:
        raise NotFound(outline["$noun"])
    return {**thing, **outline["$own"]} if "$own" in outline else thing


class AlreadyAnswered(Exception):
    """The same request finished first on another connection. This one's work must roll back."""


def find_replay(key_digest: UUID, request_digest: UUID, now: datetime) -> Replay | None:
    replay = _REPLAYS.first("key_digest = %s AND created_at > %s", *_key_and_oldest(key_digest, now))
    if replay and replay.request_digest != request_digest:
        detail = "This Idempotency-Key was already used for a different request."
        raise Conflict(detail, code="idempotency_mismatch", field="Idempotency-Key")
    if replay:
        ledger.confirm(replay.created_at)
    return replay


def save_replay(key_digest: UUID, request_digest: UUID, status: int, outline: Any, now: datetime) -> None:
    try:
        with writing():
            expired = "DELETE FROM memoryapp_replay WHERE key_digest = %s AND created_at <= %s"
            execute(expired, [_key_and_oldest(key_digest, now)])
            answer = {"request_digest": request_digest, "status": status, "outline": outline}
            insert([new(Replay, key_digest=key_digest, created_at=now, **answer)])
    except IntegrityError:
        raise AlreadyAnswered from None


def _key_and_oldest(key_digest: UUID, now: datetime) -> list[Any]:
    return [db_value(Replay, "key_digest", key_digest), db_value(Replay, "created_at", now - REPLAY_LIFE)]
