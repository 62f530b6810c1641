"""JSON Schemas that an admin wrote. A reference never leaves its own schema, so nothing is fetched."""

from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable


def checked(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"This is not a JSON Schema: look at {error.json_path}") from None
    waiting: list[Any] = [schema]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            references = [each.get(name) for name in ("$ref", "$dynamicRef")]
            if any(isinstance(target, str) and not target.startswith("#") for target in references):
                raise ValueError("A $ref can only point within the schema itself")
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
    return schema


def fits(schema: dict[str, Any], value: Any) -> bool:
    """A schema that cannot be applied lets nothing through."""
    try:
        return bool(Draft202012Validator(schema, registry=Registry()).is_valid(value))
    except (Unresolvable, RecursionError, OverflowError):
        return False
