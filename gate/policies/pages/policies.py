"""For admins: the policies, their versions, and the form that writes one."""

import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Any

from django import forms
from django.http import HttpResponse

from accounts.errors import Conflict, NotFound, Problem
from accounts.inputs import parse
from gate.inputs import NewPolicy
from gate.models import Policy
from gate.policies.drafts import drafts_of
from gate.policies.publish import policies_in, put_policies, put_policy
from gate.policies.queries import get_policy, versions_of, visible_policies
from memoryapp.common.paging import paginate
from memoryapp.panel.fields import Count, Lines, Prose, Purpose, TextFile, filled
from memoryapp.panel.page import Visit, explaining, page

Row = dict[str, Any]
JSON_COLUMNS = ("equals", "matches", "arguments")


def _text(label: str, example: str) -> forms.Field:
    return forms.CharField(label=label, required=False, widget=forms.TextInput({"placeholder": example}))


def _columns() -> dict[str, dict[str, forms.Field]]:
    return {
        "rules": {
            "key": _text("Topic", "tests.load"),
            "equals": _text("Must equal", "passed"),
            "matches": _text("Or must match", '{"type": "number"}'),
            "max_age_seconds": Count(label="Age limit, seconds"),
        },
        "tools": {
            "name": _text("Tool", "deploy"),
            "arguments": _text("Its arguments must match", '{"type": "object"}'),
        },
    }


def as_typed(policy: Policy) -> Row:
    """Return what someone would type to make this policy."""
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
    purpose = Purpose(help_text="Its evidence comes from this purpose and no other.")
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

    def clean(self) -> None:
        """Check it all at once, and put each fault beside its field."""
        given = filled(self)
        content = {name: given[name] for name in self.base_fields if name in given and name != "name"}
        for table, rows in self.tables.items():
            content[table] = [
                {field.name.rpartition(".")[2]: self._value(field.name) for field in row if field.name in given}
                for row in rows[:-1]
            ]
        try:
            self.policy = parse(NewPolicy, content)
        except Problem as problem:
            for error in problem.extra.get("errors") or [{"field": problem.field or "", "detail": problem.detail}]:
                self._blame(error["field"], error["detail"])

    def _value(self, name: str) -> Any:
        typed = self.cleaned_data[name]
        if not name.endswith(JSON_COLUMNS):
            return typed
        try:
            return json.loads(typed)
        except (RecursionError, ValueError):
            if name.endswith("equals") and not typed.startswith(("[", "{", '"')):
                return typed
            self.add_error(name, "This is not JSON. Check its brackets and double quotes.")
            return {}

    def _blame(self, path: str, detail: str) -> None:
        if path == "rules" and self.sizes["rules"] == 1:
            path, detail = "rules.0.key", "A policy needs at least one rule."
        elif "equals or matches" in detail:
            path, detail = f"{path}.equals", "Fill in either “Must equal” or “Or must match”."
        name = next((name for name in self.fields if f"{path}.".startswith(f"{name}.")), None)
        if name is None or name not in self.errors:
            self.add_error(name, detail)


def _rows(typed: Mapping[str, Any], table: str) -> list[Row]:
    columns = list(_columns()[table])
    numbers = takewhile(lambda number: f"{table}.{number}.{columns[0]}" in typed, count())
    rows = [{column: typed.get(f"{table}.{number}.{column}", "") for column in columns} for number in numbers]
    return [row for row in rows if any(str(value).strip() for value in row.values())]


class FileForm(forms.Form):
    file = TextFile(
        label="A TOML file of policies",
        help_text="All are loaded, or none. One that has not changed keeps its version, and those left out stay.",
    )


@page(admin=True)
def policies(visit: Visit) -> HttpResponse:
    return visit.show("gate/policies", found=paginate(visible_policies(visit.actor), visit.paging(), ("name",)))


@page(admin=True)
def policy(visit: Visit, name: str) -> HttpResponse:
    shown = latest = get_policy(visit.actor, name)
    versions = versions_of(visit.actor, name)
    if wanted := visit.request.GET.get("version"):
        if not (wanted.isdecimal() and len(wanted) < 10 and (found := versions.filter(version=int(wanted)).first())):
            raise NotFound("version")
        shown = found
    history = paginate(versions, visit.paging(), ("-version",))
    drafts = drafts_of(visit.actor, name).order_by("-created_at")
    return visit.show("gate/policy", policy=shown, latest=latest, versions=history, drafts=drafts)


@page("GET", "POST", admin=True)
def add(visit: Visit) -> HttpResponse:
    return _write(visit, None)


@page("GET", "POST", admin=True)
def edit(visit: Visit, name: str) -> HttpResponse:
    return _write(visit, get_policy(visit.actor, name))


@page("GET", "POST", admin=True)
def load(visit: Visit) -> HttpResponse:
    form = visit.form(FileForm)
    if form.is_valid():
        with explaining(form):
            found = policies_in(form.cleaned_data["file"].encode())
            loaded = put_policies(actor=visit.actor, policies=found, now=visit.now)
            names = ", ".join(f"{policy.name} (version {policy.version})" for policy in loaded)
            return visit.done(f"Loaded {names}.", "policies")
    return visit.show("form", form=form, title="Load policies", action="Load", back="panel:policies")


def _write(visit: Visit, current: Policy | None) -> HttpResponse:
    sent = visit.request.POST
    typed = sent or (as_typed(current) if current else {})
    form = PolicyForm(typed, bound=bool(sent) and "more" not in sent, named=current is not None)
    visit.seen.whole(form, current and current.version)
    if form.is_valid():
        with explaining(form):
            name = current.name if current else _unused(visit, form.cleaned_data["name"])
            saved = put_policy(actor=visit.actor, name=name, new=form.policy, now=visit.now)
            message = "Nothing had changed." if saved == current else f"Saved as version {saved.version}."
            return visit.done(message, "policy", name)
    return visit.show("gate/policy_form", form=form, policy=current)


def _unused(visit: Visit, name: str) -> str:
    with suppress(NotFound):
        get_policy(visit.actor, name)
        raise Conflict("A policy has this name already. Open it to edit it.", field="name")
    return name
