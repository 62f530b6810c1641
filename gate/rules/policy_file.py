"""Policies in a TOML file: one table for each, under its name, with the fields that the API takes."""

import json
import tomllib

from accounts.errors import Invalid, Problem
from accounts.inputs import parse
from gate.rules.inputs import NewPolicy, PolicyName
from memoryapp.rules.secrets import refuse_secrets


def policies_in(content: bytes) -> dict[str, NewPolicy]:
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"file: This is not TOML in UTF-8: {error}", field="file") from None
    try:
        json.dumps(tables)
    except TypeError:
        raise Invalid("file: A state's value is JSON, so put each date or time in quotes.", field="file") from None
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise Invalid("file: Put each policy in a table under its name, such as [release].", field="file")
    policies = {}
    for name, table in tables.items():
        try:
            policies[parse(PolicyName, {"name": name}).name] = policy = parse(NewPolicy, table)
            if policy.purpose is None:
                raise Invalid("purpose: This field is required.")
            refuse_secrets(table)
        except Problem as problem:
            raise Invalid(f"Policy {name[:64]}: {problem.detail}", field="file") from None
    return policies
