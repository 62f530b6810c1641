"""Who may use the proxy, whom a request speaks for, and which chat it belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from accounts import keys
from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid, Problem, Unauthenticated
from accounts.inputs import Handle, parse
from memoryapp.activity import usage
from memoryapp.api.reading import token_in
from memoryapp.llm.replies import at
from memoryapp.proxy.dialects import Dialect
from memoryapp.records.turns import Json

HEADERS = {"header": "X-On-Behalf-Of", "open-webui": "X-OpenWebUI-User-Id"}
OPEN_WEBUI_HINT = " Start Open WebUI with ENABLE_FORWARD_USER_INFO_HEADERS=true, and with no JWT secret for them."
CONVERSATION_HEADERS = ("X-Conversation-Id", "X-OpenWebUI-Chat-Id")
TASK_HEADER = "X-Wellkept-Task"
# What clients send for a chat that has no id yet.
NO_ID = ("new", "null", "undefined", "None")


@dataclass(frozen=True)
class Chat:
    """What a request's headers say of its chat. `whole` is for a client that is known to send every turn each time."""

    conversation: str | None = None
    task: bool = False
    whole: bool = False


def admit(headers: Mapping[str, str], now: datetime) -> Actor:
    token = token_in(headers.get("Authorization", "")) or headers.get("X-Api-Key")
    if not token:
        raise Unauthenticated("Send a Wellkept key in the header Authorization: Bearer KEY.")
    actor = keys.authenticate(token=token, now=now)
    if not (actor.key and actor.key.proxy):
        raise Forbidden("This key may not use the chat proxy. An admin can allow that, with the key's field proxy.")
    usage.count_call(actor)
    return actor


def for_person(actor: Actor, dialect: Dialect, headers: Mapping[str, str], body: Json) -> Actor:
    """Name the person, from the one place that the key says. Any other is ignored."""
    if not actor.default_purpose:
        raise Forbidden("A chat client cannot name a purpose, so its key needs a default purpose.")
    if actor.key is None or actor.via != "app":
        return actor
    given: Any
    if place := HEADERS.get(actor.key.proxy or ""):
        given, where = unquote(headers.get(place, "")), f"the header {place}"
    else:
        place = ".".join(dialect.person_field)
        given, where = at(body, *dialect.person_field), f"the body's field {place}"
    if not (handle := _name_in(given, place)):
        hint = OPEN_WEBUI_HINT if actor.key.proxy == "open-webui" else ""
        raise Invalid(f"This key takes its person from {where}, which names nobody.{hint}", field=place)
    return replace(actor, person=keys.person_behind(actor.key, handle))


def chat_of(actor: Actor, headers: Mapping[str, str]) -> Chat:
    names = (_name_in(unquote(headers.get(header, "")), header) for header in CONVERSATION_HEADERS)
    conversation = next((name for name in names if name and name not in NO_ID), None)
    whole = bool(actor.key and actor.key.proxy == "open-webui")
    return Chat(conversation, task=_name_in(headers.get(TASK_HEADER), TASK_HEADER) is not None, whole=whole)


def _name_in(given: object, place: str) -> str | None:
    """Check a name. A client's template that was never filled in, such as {{USER_ID}}, is none."""
    if not isinstance(given, str) or not given.strip() or ("{{" in given and "}}" in given):
        return None
    try:
        return parse(Handle, {"handle": given}).handle
    except Problem as problem:
        raise Invalid(f"{place}: {problem.detail.removeprefix('handle: ')}", field=place) from None
