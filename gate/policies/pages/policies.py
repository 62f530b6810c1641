"""For admins: the policies and their versions."""

from contextlib import suppress

from django import forms
from django.http import HttpResponse

from accounts.errors import Conflict, NotFound
from gate.models import Policy
from gate.policies.pages.form import PolicyForm, as_typed
from gate.policies.publish import policies_in, put_policies, put_policy
from gate.policies.queries import get_policy, versions_of, visible_policies
from memoryapp.common.paging import paginate
from memoryapp.panel.fields import TextFile
from memoryapp.panel.page import Visit, explaining, page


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
    return visit.show("gate/policy", policy=shown, latest=latest, versions=history)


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
            names = ", ".join(f"{each.name} (version {each.version})" for each in loaded)
            return visit.done(f"Loaded {names}.", "policies")
    return visit.show("form", form=form, title="Load policies", action="Load", back="panel:policies")


def _write(visit: Visit, current: Policy | None) -> HttpResponse:
    sent = visit.request.POST
    typed = sent or (as_typed(current) if current else {})
    form = PolicyForm(typed, bound=bool(sent) and "more" not in sent, named=current is not None)
    if form.is_valid():
        with explaining(form):
            name = current.name if current else _unused(visit, form.cleaned_data["name"])
            saved = put_policy(actor=visit.actor, name=name, new=form.policy(), now=visit.now)
            message = "Nothing had changed." if saved == current else f"Saved as version {saved.version}."
            return visit.done(message, "policy", name)
    return visit.show("gate/policy_form", form=form, policy=current)


def _unused(visit: Visit, name: str) -> str:
    with suppress(NotFound):
        get_policy(visit.actor, name)
        raise Conflict("A policy has this name already. Open it to edit it.", field="name")
    return name
