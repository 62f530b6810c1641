"""For admins: importing instructions from an uploaded file, and adopting or discarding the draft."""

from pathlib import PurePath
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse

from accounts.errors import Invalid
from accounts.inputs import parse
from gate.policies import drafts
from gate.policies.importing.inputs import FILE_BYTES, NewDraft, text_of, variables_in
from gate.policies.importing.reading import licence_named_in
from gate.policies.queries import get_policy
from memoryapp.panel.fields import Lines, filled
from memoryapp.panel.page import Visit, explaining, page

FORMATS = {".md": "fabric", ".yaml": "promptsource", ".yml": "promptsource"}


class ImportForm(forms.Form):
    content = forms.FileField(
        label="The file", help_text="A Fabric pattern’s system.md, or a PromptSource templates.yaml."
    )
    name = forms.CharField(
        label="Its name", required=False, help_text="If the file holds several templates, this chooses one."
    )
    variables = Lines(label="What fills its blanks", help_text="One per line, such as premise=the evidence.")
    source = forms.CharField(label="Where it came from", help_text="Such as a web address. Wellkept never opens it.")
    revision = forms.CharField(label="Its revision", help_text="The commit, release or date of your copy.")
    licence_text = forms.FileField(label="Its licence file", required=False, help_text="It is kept with the draft.")
    licence = forms.CharField(
        label="Its licence", required=False, help_text="Such as MIT. Leave it empty if the licence file has a title."
    )

    def draft(self) -> NewDraft:
        given: dict[str, Any] = filled(self)
        if not (form := FORMATS.get(PurePath(given["content"].name).suffix.lower())):
            raise Invalid("Choose a file whose name ends in .md or .yaml.", field="content")
        for field in given.keys() & {"content", "licence_text"}:
            given[field] = text_of(given[field].read(FILE_BYTES + 1), field)
        if not (licence := given.get("licence") or licence_named_in(given.get("licence_text", ""))):
            raise Invalid("Say which licence it is under.", field="licence")
        variables = variables_in(given.get("variables", []))
        return parse(NewDraft, given | {"format": form, "licence": licence, "variables": variables})


class AdoptionForm(forms.Form):
    anyway = forms.BooleanField(label="Adopt it without a comparison that it passed", required=False)


@page("GET", "POST", admin=True)
def add(visit: Visit, name: str) -> HttpResponse:
    policy = get_policy(visit.actor, name)
    form = visit.form(ImportForm)
    if form.is_valid():
        with explaining(form):
            made = drafts.import_draft(actor=visit.actor, name=name, new=form.draft(), now=visit.now)
            return visit.done("Imported as a draft. The policy has not changed.", "policy_draft", made.id)
    return visit.show("gate/draft_form", form=form, policy=policy)


@page("GET", "POST", admin=True)
def draft(visit: Visit, draft_id: UUID) -> HttpResponse:
    shown = drafts.get_draft(visit.actor, draft_id)
    policy = get_policy(visit.actor, shown.name)
    form = visit.form(AdoptionForm)
    visit.seen.whole(form, policy.version)
    if form.is_valid():
        with explaining(form):
            adoption = parse(drafts.Adoption, form.cleaned_data)
            adopted = drafts.adopt_draft(actor=visit.actor, draft_id=draft_id, adoption=adoption, now=visit.now)
            return visit.done(f"Adopted as version {adopted.version}.", "policy", adopted.name)
    if not (objection := drafts.objection(shown, policy)):
        form.fields["anyway"].widget = forms.HiddenInput()
    return visit.show("gate/draft", draft=shown, policy=policy, form=form, objection=objection)


@page("POST", admin=True)
def discard(visit: Visit, draft_id: UUID) -> HttpResponse:
    name = drafts.get_draft(visit.actor, draft_id).name
    drafts.discard_draft(actor=visit.actor, draft_id=draft_id)
    return visit.done("The draft was discarded.", "policy", name)
