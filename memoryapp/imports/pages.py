"""Bringing memories in from elsewhere, and taking them away."""

from typing import Any
from uuid import UUID

from django import forms
from django.core.files.base import ContentFile
from django.http import HttpResponse
from django.shortcuts import redirect

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.common.paging import paginate
from memoryapp.exports.pages import ExportForm
from memoryapp.imports import queries, shapes
from memoryapp.imports.accept import accept_import
from memoryapp.imports.inputs import Acceptance, ItemFilter, NewImport
from memoryapp.imports.upload import IMPORT_LIFE, discard_import, start_import
from memoryapp.models import Import
from memoryapp.panel import wording
from memoryapp.panel.fields import Prose, Purpose, filled
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import purpose_names

ENTRIES_A_PAGE = 50


class ImportForm(forms.Form):
    file = forms.FileField(
        label="A file",
        required=False,
        help_text="An export of ChatGPT, Claude, mem0 or Wellkept (zipped or not), an MCP memory file, CSV or a list.",
    )
    pasted = Prose(label="Or paste a list", required=False, help_text="One memory a line.")
    purpose = Purpose(
        help_text="They are used for this purpose and no other. Choose one, or type a new one such as travel. "
        "A Wellkept export of several purposes keeps them apart."
    )
    conversations = forms.BooleanField(label="Import its conversations too, if it has any", required=False)

    def __init__(self, failed: Import | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if failed and failed.owners:
            owners = [(owner, owner) for owner in failed.owners]
            self.fields["owner"] = forms.ChoiceField(
                label="Whose memories are yours?", choices=[("", "Choose"), *owners]
            )
            self.order_fields(["owner"])


@page("GET", "POST")
def transfer(visit: Visit) -> HttpResponse:
    form = visit.form(ImportForm, initial={"purpose": visit.actor.default_purpose})
    return _start(visit, form) or visit.show(
        "imports/imports",
        form=form,
        purposes=purpose_names(visit.actor),
        days=IMPORT_LIFE.days,
        export=ExportForm(visit.actor),
        earlier=paginate(queries.visible_imports(visit.actor), visit.paging()),
    )


def _start(visit: Visit, form: ImportForm) -> HttpResponse | None:
    if form.is_valid():
        with explaining(form):
            given = filled(form)
            file, pasted = given.pop("file", None), given.pop("pasted", None)
            if (file is None) == (pasted is None):
                raise Invalid(f"Choose a file or paste a list{', but not both' if pasted else ''}.", field="file")
            file = ContentFile(pasted.encode()) if file is None else file
            started = start_import(actor=visit.actor, new=parse(NewImport, given), file=file, now=visit.now)
            return redirect("panel:import", started.id)
    return None


@page("GET", "POST")
def one_import(visit: Visit, import_id: UUID) -> HttpResponse:
    found = queries.get_import(visit.actor, import_id)
    if "discard" in visit.request.GET and visit.request.method == "POST":
        discard_import(actor=visit.actor, import_id=found.id, now=visit.now)
        return visit.done("Discarded.", "transfer")
    if found.status == "failed":
        form = visit.form(ImportForm, found, initial={"purpose": found.purpose})
        return _start(visit, form) or visit.show(
            "imports/import", found=found, form=form, purposes=purpose_names(visit.actor)
        )
    if found.status == "ready":
        return _preview(visit, found)
    return visit.show("imports/import", found=found)


def _preview(visit: Visit, found: Import) -> HttpResponse:
    """Show the entries to tick. Turning a page posts the form, which carries the changed ticks of every page."""
    sent = visit.request.POST
    ticked = set(sent.getlist("ticked"))
    without, also = (set(sent.get(name, "").split()) for name in ("without", "also"))
    offered, held = set(sent.getlist("offered")), set(sent.getlist("held"))
    without, also = (without - offered) | (offered - ticked), (also - held) | (held & ticked)
    form = visit.form(forms.Form)
    if "accept" in sent:
        with explaining(form):
            acceptance = parse(Acceptance, {"also": sorted(also), "without": sorted(without)})
            created = accept_import(actor=visit.actor, import_id=found.id, acceptance=acceptance, now=visit.now)
            only = {} if found.items.exclude(scope=None).exists() else {"purpose": found.purpose}
            return visit.done(f"Imported {wording.memories(created)}.", "memories", **only)
    disposition, _, cursor = sent.get("go", "").partition(" ")
    asked = {"disposition": disposition or None, "cursor": cursor or None, "limit": ENTRIES_A_PAGE}
    entries = shapes.items(visit.actor, found, parse(ItemFilter, asked))
    counts = queries.counts(visit.actor, found)
    return visit.show(
        "imports/import",
        found=found,
        form=form,
        counts=counts,
        total=sum(counts.values()),
        entries=entries,
        ticked={
            entry["id"]
            for entry in entries.items
            if (str(entry["id"]) not in without if entry["disposition"] == "offered" else str(entry["id"]) in also)
        },
        without=" ".join(without),
        also=" ".join(also),
        disposition=disposition,
        turned=bool(cursor),
    )
