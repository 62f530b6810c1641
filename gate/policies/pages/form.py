"""A policy as a form, with a row of fields for each rule and each tool."""

import json
from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

from django import forms

from accounts.errors import Invalid
from accounts.inputs import parse
from gate.inputs import NewPolicy
from gate.models import Policy
from memoryapp.panel.fields import Count, Lines, Prose, filled

Row = dict[str, Any]
JSON_COLUMNS = ("equals", "matches", "arguments")


def _text(label: str, example: str) -> forms.Field:
    return forms.CharField(label=label, required=False, widget=forms.TextInput({"placeholder": example}))


def _columns() -> dict[str, dict[str, forms.Field]]:
    return {
        "rules": {
            "key": _text("Topic", "tests.load"),
            "equals": _text("Must equal", '"passed"'),
            "matches": _text("Or must match", '{"type": "number"}'),
            "max_age_seconds": Count(label="Age limit, seconds"),
        },
        "tools": {
            "name": _text("Tool", "deploy"),
            "arguments": _text("Its arguments must match", '{"type": "object"}'),
        },
    }


def as_typed(policy: Policy) -> Row:
    """What someone would type to make this policy."""
    typed = {name: getattr(policy, name) for name in PolicyForm.base_fields}
    for table in _columns():
        for number, row in enumerate(getattr(policy, table)):
            for column, value in row.items():
                shown = json.dumps(value, ensure_ascii=False) if column in JSON_COLUMNS else value
                typed[f"{table}.{number}.{column}"] = shown
    return typed


class PolicyForm(forms.Form):
    """A row's fields are named as a refusal names them, such as rules.0.key. Empty rows are dropped."""

    name = forms.CharField(label="Name", help_text="Applications ask for it by this name, such as release.")
    purpose = forms.CharField(label="Purpose", help_text="Its evidence comes from this purpose and no other.")
    instructions = Prose(label="Instructions", help_text="What the model is to judge. They cannot waive a rule.")
    required_qualifications = Lines(
        label="Required caveats", help_text="One per line. A reply that leaves one out is not accepted."
    )

    def __init__(self, typed: Mapping[str, Any], *, bound: bool, named: bool) -> None:
        values = {name: typed.get(name) for name in self.base_fields}
        extra, self.sizes = {}, {}
        for table in _columns():
            rows = [*_rows(typed, table), {}]
            self.sizes[table] = len(rows)
            for number, row in enumerate(rows):
                for column, field in _columns()[table].items():
                    extra[f"{table}.{number}.{column}"] = field
                    values[f"{table}.{number}.{column}"] = row.get(column)
        super().__init__(values if bound else None, initial=values)
        self.fields.update(extra)
        if named:
            del self.fields["name"]

    @property
    def general(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in self.base_fields]

    @property
    def tables(self) -> dict[str, list[list[forms.BoundField]]]:
        return {
            table: [[self[f"{table}.{number}.{column}"] for column in columns] for number in range(self.sizes[table])]
            for table, columns in _columns().items()
        }

    def policy(self) -> NewPolicy:
        given = filled(self)
        content = {name: given[name] for name in self.base_fields if name in given and name != "name"}
        for table, rows in self.tables.items():
            content[table] = [
                {field.name.rpartition(".")[2]: _value(field.name, given) for field in row if field.name in given}
                for row in rows[:-1]
            ]
        if not content["rules"]:
            raise Invalid("A policy needs at least one rule.", field="rules")
        return parse(NewPolicy, content)


def _rows(typed: Mapping[str, Any], table: str) -> list[Row]:
    columns = list(_columns()[table])
    numbers = takewhile(lambda number: f"{table}.{number}.{columns[0]}" in typed, count())
    rows = [{column: typed.get(f"{table}.{number}.{column}", "") for column in columns} for number in numbers]
    return [row for row in rows if any(str(value).strip() for value in row.values())]


def _value(name: str, given: Row) -> Any:
    if not name.endswith(JSON_COLUMNS):
        return given[name]
    try:
        return json.loads(given[name])
    except (RecursionError, ValueError):
        raise Invalid('This is not JSON. Words go in double quotes, such as "passed".', field=name) from None
