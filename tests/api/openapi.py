"""Reading the served OpenAPI schema."""

from jsonschema import Draft202012Validator


def operation(schema, row):
    return schema["paths"][f"/api/v1{row.path}"][row.method.lower()]


def body_shape(schema, row):
    return operation(schema, row)["requestBody"]["content"]["application/json"]["schema"]


def faults(schema, shape, value):
    validator = Draft202012Validator(shape | {"components": schema["components"]})
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def places(schema, shape, path=()):
    """The path of every field and list item within a shape, with its own shape."""
    if "$ref" in shape:
        shape = schema["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
    for option in shape.get("anyOf", []) + shape.get("allOf", []):
        yield from places(schema, option, path)
    for step, inner in [*shape.get("properties", {}).items(), *([(0, shape["items"])] if "items" in shape else [])]:
        yield (*path, step), inner
        yield from places(schema, inner, (*path, step))
