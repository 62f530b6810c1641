"""For admins: the organisation's people."""

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Count
from django.http import HttpResponse, HttpResponseBase

from accounts.errors import Conflict, Invalid, or_not_found
from accounts.factors import has_second_factor
from accounts.inputs import NewGroup, PersonChange, parse
from accounts.links import welcome_link
from accounts.locks import writing
from accounts.models import Person, Role
from accounts.people import add_team, group_names, put_person, visible_people, visible_teams
from memoryapp.common.paging import paginate
from memoryapp.exports import handover
from memoryapp.exports.handover import EncryptedExport, NewDownloadLink
from memoryapp.forgetting.erase import delete_person
from memoryapp.forgetting.queries import holds_over
from memoryapp.organisation import sign_ins
from memoryapp.organisation.pages.leaving import KeysQuestion
from memoryapp.panel import wording
from memoryapp.panel.fields import Lines, changed, filled, one_of
from memoryapp.panel.page import Visit, explaining, page


class PeopleFilters(forms.Form):
    q = forms.CharField(label="Search by user name or email", required=False, widget=forms.SearchInput)


class RightsForm(forms.Form):
    role = one_of("Role", wording.choices("role", explained=True), initial="member")
    groups = Lines(
        label="Groups",
        help_text="One per line, from those under Groups. A shared memory can be kept to certain groups.",
    )


class NewPersonForm(RightsForm):
    field_order = ["handle", "email"]

    handle = forms.CharField(label="User name", help_text="What applications will call them, such as alice.")
    email = forms.EmailField(label="Email", required=False, help_text="They will sign in with it.")


class PersonForm(RightsForm):
    field_order = ["email"]
    email = forms.EmailField(
        label="Email", required=False, help_text="They sign in with it, and can see that you changed it."
    )
    active = forms.BooleanField(
        label="Active", required=False, help_text="Unticking it ends all their sign-ins and keys. Their memories stay."
    )


class DownloadLinkForm(forms.Form):
    email = forms.EmailField(label="Their email", help_text="They can see whether it went to their own address here.")


class EncryptedExportForm(forms.Form):
    public_key = forms.CharField(
        label="Their public key", help_text="They make it with age-keygen. It starts with age1."
    )


class GroupForm(forms.Form):
    name = forms.CharField(label="Name", help_text="Such as hr. To put someone in it, open them under People.")


class DeletionForm(forms.Form):
    handle = forms.CharField(label="Type their user name to confirm", widget=forms.TextInput({"autocomplete": "off"}))


@page(admin=True)
def people(visit: Visit) -> HttpResponse:
    filters = PeopleFilters(visit.request.GET)
    named = visible_people(visit.actor, filters.cleaned_data["q"] if filters.is_valid() else "")
    found = paginate(sign_ins.with_deletions(named), visit.paging(), ("handle",)).map(
        lambda items: [(person, group_names(person)) for person in items]
    )
    return visit.show("organisation/people", filters=filters, found=found)


@page("GET", "POST", admin=True)
def add(visit: Visit) -> HttpResponse:
    form = visit.form(NewPersonForm)
    typed = visit.request.POST.get("handle", "").strip().replace("\0", "")
    alike = visible_people(visit.actor).filter(handle__iexact=typed).exclude(handle=typed).first()
    if alike:
        question = f"There is someone called {alike.handle} already. Tick this if {typed} is another person."
        form.fields["another"] = forms.BooleanField(
            label=f"This is not {alike.handle}", error_messages={"required": question}
        )
    if form.is_valid():
        with explaining(form):
            fields = filled(form)
            handle = fields.pop("handle")
            fields.pop("another", None)
            if visible_people(visit.actor).filter(handle=handle).exists():
                raise Conflict("Someone has this user name already.", field="handle")
            added = put_person(actor=visit.actor, handle=handle, change=parse(PersonChange, fields), now=visit.now)
            return visit.show("organisation/person_added", person=added, link=welcome_link(person=added, now=visit.now))
    return visit.show("form", form=form, title="Add a person", action="Add", back="panel:people")


@page("GET", "POST", admin=True)
def person(visit: Visit, person_id: UUID) -> HttpResponse:
    them = _find(visit, person_id)
    initial = {"email": them.email, "role": None if them.guest else them.role, "groups": group_names(them)}
    form = visit.form(PersonForm, initial=initial | {"active": them.is_active})
    question = KeysQuestion(visit, form, them)
    if them.guest:
        form.fields["role"].required = False
        form.fields["role"].help_text = "They are an application's guest. A role makes them a full member."
    if count := them.keys.filter(revoked_at=None).count():
        form.fields[
            "active"
        ].help_text = f"Unticking it ends their sign-ins and their own keys ({count}). Their memories stay."
    if leaving := getattr(them, "leaving", False):
        form.fields["active"].label = "Cancel their deletion, and let them sign in again"
        form.fields["active"].help_text = "Their deletion waits for a hold to be lifted. What it erased stays erased."
    if form.is_valid():
        with explaining(form):
            saved = _save(visit, them, form, question)
            if saved.id == visit.actor.person_id and saved.role != Role.ADMIN:
                return visit.done("Saved. You are no longer an admin.", "home")
            if them.guest and not saved.guest and saved.is_active:
                return _show_link(visit, saved)
            return visit.done(
                "Saved. Their deletion is cancelled." if leaving and saved.is_active else "Saved.", "people"
            )
    facts: dict[str, Any] = {"person": them, "can_reset": them.id != visit.actor.person_id and has_second_factor(them)}
    return visit.show("organisation/person", form=form, title=them.handle, action="Save", back="panel:people", **facts)


def _save(visit: Visit, them: Person, form: PersonForm, question: KeysQuestion) -> Person:
    fields = {name: value for name, value in changed(form).items() if name != "keys"}
    if fields.get("email") == "":
        raise Invalid("An email can be replaced, but not taken away.", field="email")
    change = parse(PersonChange, fields)
    with writing():
        if change.active is False or change.role not in (None, Role.ADMIN):
            question.settle()
        return sign_ins.change_person(actor=visit.actor, handle=them.handle, change=change, now=visit.now)


@page("POST", admin=True)
def link(visit: Visit, person_id: UUID) -> HttpResponse:
    return _show_link(visit, _find(visit, person_id))


@page("POST", admin=True)
def reset(visit: Visit, person_id: UUID) -> HttpResponse:
    sign_ins.reset_second_factors(actor=visit.actor, handle=_find(visit, person_id).handle, now=visit.now)
    return visit.done("They will no longer be asked for a second step, until they add one.", "person", person_id)


@page("GET", "POST", admin=True)
def send_data(visit: Visit, person_id: UUID) -> HttpResponse:
    them = _find(visit, person_id)
    form = visit.form(DownloadLinkForm)
    form.fields["email"].initial = them.email
    if form.is_valid():
        with explaining(form):
            new = parse(NewDownloadLink, filled(form))
            sent = handover.email_download_link(actor=visit.actor, handle=them.handle, new=new, now=visit.now)
            return visit.done(f"A link to their data has been sent to {sent.email}.", "person", person_id)
    return visit.show("organisation/person_data", form=form, person=them, can_send=handover.can_send_email())


@page("GET", "POST", admin=True)
def encrypt_data(visit: Visit, person_id: UUID) -> HttpResponseBase:
    them = _find(visit, person_id)
    form = visit.form(EncryptedExportForm)
    if form.is_valid():
        with explaining(form):
            request = parse(EncryptedExport, filled(form))
            return handover.encrypted_export(
                actor=visit.actor, handle=them.handle, request=request, now=visit.now
            ).response()
    return visit.show("organisation/person_encrypted", form=form, person=them)


def _show_link(visit: Visit, them: Person) -> HttpResponse:
    made = sign_ins.new_link(actor=visit.actor, handle=them.handle, now=visit.now)
    return visit.show("organisation/person_added", person=them, link=made, again=True)


@page("GET", "POST", admin=True)
def delete(visit: Visit, person_id: UUID) -> HttpResponse:
    them = _find(visit, person_id)
    form = visit.form(DeletionForm)
    question = KeysQuestion(visit, form, them)
    if form.is_valid():
        with explaining(form):
            if form.cleaned_data["handle"] != them.handle.strip():
                raise Invalid("This is not their user name.", field="handle")
            with writing():
                question.settle()
                receipt = delete_person(actor=visit.actor, handle=them.handle, now=visit.now)
            outcome = "Deleted." if receipt.finished_at else "They will be deleted when the hold is lifted."
            return visit.done(outcome, "receipt", receipt.id)
    return visit.show("organisation/person_delete", form=form, person=them, holds=holds_over(visit.actor, them))


@page("GET", "POST", admin=True)
def groups(visit: Visit) -> HttpResponse:
    form = visit.form(GroupForm)
    if form.is_valid():
        with explaining(form):
            team = add_team(actor=visit.actor, new=parse(NewGroup, filled(form)))
            return visit.done(f"The group {team.label} is ready.", "groups")
    teams = visible_teams(visit.actor).annotate(size=Count("user"))
    return visit.show("organisation/groups", form=form, found=paginate(teams, visit.paging(), ("label",)))


def _find(visit: Visit, person_id: UUID) -> Person:
    return or_not_found(sign_ins.with_deletions(visible_people(visit.actor)).filter(id=person_id).first(), "person")
