"""Tools' arguments: a schema that every host can read, and reading what hosts and small models really send."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from pydantic.alias_generators import to_snake

from accounts.errors import Invalid
from accounts.inputs import RFC_3339, Input

Json = dict[str, Any]
# A model that must fill in every argument says one of these for "none".
NOTHING = ("", "null", "none", "undefined")
# To pass over one of these would let a model believe that it had chosen whose memory to use.
DECIDED_BY_THE_KEY = ("purpose", "person", "handle", "owner", "user_id", "shared")
ADDED_BY_HOSTS = ("tool_call_id", "session_id", "chat_input", "action", "tool")


def schema_of(model: type[Input]) -> Json:
    """Give each argument one plain type. Some hosts cannot read `anyOf`, a null or a `format`."""
    schema, properties = model.model_json_schema(), {}
    for name, field in schema["properties"].items():
        flat = field.get("anyOf", [{}])[0] | field
        properties[name] = {
            word: value
            for word, value in flat.items()
            if word not in ("anyOf", "format", "title") and value is not None
        }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def tidied(model: type[Input], arguments: Json, zone: tzinfo) -> tuple[Json, list[str]]:
    """Return the arguments as `model` takes them, and the names of those that were passed over."""
    schema = model.model_json_schema()
    known, unknown = {}, []
    for given, value in arguments.items():
        name = to_snake(given[:64])
        optional = name not in schema.get("required", [])
        if value is None or (optional and isinstance(value, str) and value.strip().lower() in NOTHING):
            continue
        if name in DECIDED_BY_THE_KEY:
            raise Invalid(f"{name}: The key decides whose memory this is, and its purpose. Leave it out.", field=name)
        if field := schema["properties"].get(name):
            known[name] = _value(field.get("anyOf", [field])[0], value, zone)
        elif name not in ADDED_BY_HOSTS:
            unknown.append(re.sub(r"\W", "?", given[:64]))
    return known, unknown


def _value(field: Json, value: Any, zone: tzinfo) -> Any:
    if not isinstance(value, str):
        return str(value) if field["type"] == "string" and type(value) in (int, float) else value
    if field.get("format") == "date-time":
        return _moment(value.strip(), zone)
    return value.strip().lower() if "enum" in field or "format" in field else value


def _moment(text: str, zone: tzinfo) -> datetime | str:
    """Read a time with no offset in the person's zone, and a day as its end. Other text is left to be refused."""
    try:
        if not RFC_3339.fullmatch(text):
            return datetime.combine(date.fromisoformat(text) + timedelta(days=1), time(), zone)
        moment = datetime.fromisoformat(text.upper())
    except (ValueError, OverflowError):
        return text
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
