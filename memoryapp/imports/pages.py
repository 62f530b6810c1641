"""Bringing memories in from elsewhere, and taking them away."""

from typing import Any
from uuid import UUID

from django import forms
from django.core.files.base import ContentFile
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.common.choices import Kind
from memoryapp.common.paging import paginate
from memoryapp.exports.pages import ExportForm
from memoryapp.imports import queries, shapes
from memoryapp.imports.accept import accept_import, read_again
from memoryapp.imports.inputs import CHOSEN_FIELDS, Acceptance, Choices, ItemFilter, NewImport
from memoryapp.imports.readers.base import NO_COLUMN
from memoryapp.imports.upload import IMPORT_LIFE, change_import, discard_import, start_import
from memoryapp.models import Import
from memoryapp.panel import wording
from memoryapp.panel.fields import Prose, Purpose, changed, filled
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import purpose_names

ENTRIES_A_PAGE = 50


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("A file"),
        required=False,
        help_text=_("An export of ChatGPT, Claude, mem0, MCP or Wellkept (zipped or not), CSV, JSON or a list."),
    )
    pasted = Prose(label=_("Or paste a list"), required=False, help_text=_("One memory a line."))
    purpose = Purpose(
        help_text=_(
            "They are used for this purpose and no other. Choose one, or type a new one such as travel. "
            "A Wellkept export of several purposes keeps them apart."
        )
    )
    conversations = forms.BooleanField(label=_("Import its conversations too, if it has any"), required=False)


class ChoicesForm(forms.Form):
    """How a file of rows is read. It starts at what was found, and only what the person changes is a choice."""

    prefix = "read"
    LABELS = {
        "text": "The memory",
        "date": "When it was said",
        "owner": "Whose it is",
        "state": "Whether it is active",
        "tags": "Its tags",
    }
    ORDERS = [
        ("", "Leave its date unknown"),
        ("day_first", "3 April: day first"),
        ("month_first", "March 4: month first"),
    ]

    def __init__(self, found: Import, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        mapping = found.mapping or {}
        if found.owners:
            owners = [("", "Choose"), *((owner, owner) for owner in found.owners)]
            self._add("owner", "Whose memories are yours?", owners, found.choices.get("owner"))
        columns = [(NO_COLUMN, "No column"), *((name, name) for name in mapping["columns"])]
        for field in CHOSEN_FIELDS:
            self._add(f"{field}_column", self.LABELS[field], columns, mapping["fields"].get(field, NO_COLUMN))
        self._add("date_order", "A date such as 3/4/2025", self.ORDERS, mapping["date_order"])
        if found.format == "csv":
            self.fields["as_list"] = forms.BooleanField(label="It is no table: read it as a list", required=False)

    def _add(self, name: str, label: str, choices: list[tuple[str, str]], initial: str | None) -> None:
        self.fields[name] = forms.ChoiceField(label=label, choices=choices, initial=initial, required=False)

    def choices(self) -> Choices:
        return parse(Choices, {name: None if value == "" else value for name, value in changed(self).items()})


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
            file = ContentFile(pasted.encode("utf-8-sig")) if file is None else file
            started = start_import(actor=visit.actor, new=parse(NewImport, given), file=file, now=visit.now)
            return redirect("panel:import", started.id)
    return None


@page("GET", "POST")
def one_import(visit: Visit, import_id: UUID) -> HttpResponse:
    found = queries.get_import(visit.actor, import_id)
    if "discard" in visit.request.GET and visit.request.method == "POST":
        discard_import(actor=visit.actor, import_id=found.id, now=visit.now)
        return visit.done("Discarded.", "transfer")
    choices = ChoicesForm(found) if queries.can_change(found) else None
    # Whichever button was pressed, nothing is imported by columns other than those that the page shows.
    remapped = bool(
        choices
        and "read-text_column" in visit.request.POST
        and ChoicesForm(found, data=visit.request.POST).has_changed()
    )
    if "reread" in visit.request.POST or remapped:
        if choices is None or _is_outdated(visit, found):
            # A second click, or an older tab. The page shows how the file is read now.
            return redirect("panel:import", found.id)
        choices = visit.form(ChoicesForm, found)
        if choices.is_valid():
            with explaining(choices):
                change_import(actor=visit.actor, import_id=found.id, change=choices.choices(), now=visit.now)
                if "accept" in visit.request.POST:
                    return visit.done("You changed the columns, so look at the entries once more.", "import", found.id)
                return redirect("panel:import", found.id)
    if found.status == "failed":
        initial = {"purpose": found.purpose}
        form = (
            ImportForm(initial=initial) if "reread" in visit.request.POST else visit.form(ImportForm, initial=initial)
        )
        return _start(visit, form) or visit.show(
            "imports/import", found=found, form=form, choices=choices, purposes=purpose_names(visit.actor)
        )
    if found.status == "ready":
        return _preview(visit, found, choices)
    return visit.show("imports/import", found=found, working=found.status == "reading", has_progress=True)


def _is_outdated(visit: Visit, found: Import) -> bool:
    """Tell whether the form was opened before the file was last read."""
    return visit.request.POST.get("reading", str(found.job_id)) != str(found.job_id)


def _preview(visit: Visit, found: Import, choices: ChoicesForm | None) -> HttpResponse:
    """Show the entries to tick. Turning a page posts the form, which carries the changed ticks of every page."""
    sent = visit.request.POST
    ticked = set(sent.getlist("ticked"))
    without, also = (set(sent.get(name, "").split()) for name in ("without", "also"))
    offered, held = set(sent.getlist("offered")), set(sent.getlist("held"))
    without, also = (without - offered) | (offered - ticked), (also - held) | (held & ticked)
    form = visit.form(forms.Form)
    if "accept" in sent:
        with explaining(form):
            if _is_outdated(visit, found):
                without, also = set(), set()
                raise read_again()
            acceptance = parse(Acceptance, {"also": sorted(also), "without": sorted(without)})
            created = accept_import(actor=visit.actor, import_id=found.id, acceptance=acceptance, now=visit.now)
            only = {} if found.items.exclude(scope=None).exists() else {"purpose": found.purpose}
            amounts = wording.amounts(created.total() - created[Kind.MESSAGE], created[Kind.MESSAGE])
            return visit.done(f"Imported {amounts}.", "memories", **only)
    disposition, _, cursor = sent.get("go", "").partition(" ")
    asked = {"disposition": disposition or None, "cursor": cursor or None, "limit": ENTRIES_A_PAGE}
    entries = shapes.items(visit.actor, found, parse(ItemFilter, asked))
    counts, messages = queries.counts(visit.actor, found), queries.counts(visit.actor, found, only_messages=True)
    return visit.show(
        "imports/import",
        found=found,
        form=form,
        choices=choices,
        counts=counts,
        figures=[
            (name, count, messages[name] and wording.amounts(count - messages[name], messages[name]))
            for name, count in counts.items()
        ],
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
