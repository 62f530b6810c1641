"""JSON Schemas that an admin wrote. A reference never leaves its own schema, so nothing is fetched."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

# The standard ignores any other word, so a misspelt "maximum" would let every value through.
KEYWORDS = {
    *Draft202012Validator.VALIDATORS,
    *("then", "else", "minContains", "maxContains"),
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$defs", "definitions", "$comment"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
}


def checked(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"This is not a JSON Schema: look at {error.json_path}") from None
    parts = list(_parts(schema))
    for part in (part for part in parts if isinstance(part, dict)):
        if unknown := [name for name in part if name not in KEYWORDS and not name.startswith("x-")]:
            raise ValueError(f"{unknown[0][:64]} is not a keyword of JSON Schema 2020-12")
        if "format" in part and part["format"] not in (known := Draft202012Validator.FORMAT_CHECKER.checkers):
            raise ValueError(f"That format cannot be checked. Use a pattern, or one of {', '.join(sorted(known))}")
        for reference in (part[name] for name in ("$ref", "$dynamicRef") if name in part):
            if _target(schema, reference) not in parts:
                raise ValueError("A $ref can only point to a part of the schema itself")
    return schema


def _parts(schema: Any) -> Iterator[Any]:
    yield schema
    for part in DRAFT202012.subresources_of(schema):
        yield from _parts(part)


def _target(schema: dict[str, Any], reference: str) -> Any:
    if not reference.startswith("#"):
        return None
    try:
        return Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        return None


def fits(schema: dict[str, Any], value: Any) -> bool:
    """Say whether a value fits a schema. A schema that cannot be applied lets nothing through."""
    validator = Draft202012Validator(schema, registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER)
    try:
        return bool(validator.is_valid(value))
    except (Unresolvable, RecursionError, OverflowError):
        return False
