"""For reviewers and admins: shared documents, and their editions."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpResponse

from accounts.errors import Conflict, NotFound
from accounts.inputs import parse
from memoryapp.common.paging import paginate
from memoryapp.documents.editions import put_document, put_file
from memoryapp.documents.inputs import DocumentFilter, DocumentKey, DocumentPurpose, NewDocument, NewEdition, NewReaders
from memoryapp.documents.queries import get_document, list_documents, sections_of
from memoryapp.documents.upkeep import change_readers, remove_document
from memoryapp.panel.fields import Filters, Lines, Prose, Purpose
from memoryapp.panel.page import Visit, explaining, page


class ReadersForm(forms.Form):
    readers = Lines(label="Groups that may read it", help_text="One per line. With none, everyone may.")


class EditionForm(ReadersForm):
    field_order = ["text", "file"]

    text = Prose(label="Paste the whole text", rows=8, required=False, help_text="It is split at its headings.")
    file = forms.FileField(label="Or upload it", required=False, help_text="PDF, Word, Markdown or plain text.")
    overwrite = forms.BooleanField(
        label="Undo changes made by hand",
        required=False,
        help_text="Otherwise a section that was corrected, cleared or erased stays so, unless this text rewords it.",
    )

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["text"]) == bool(self.cleaned_data["file"]):
            self.add_error("text", "Either paste the text or upload a file.")


class NewDocumentForm(EditionForm):
    field_order = ["key", "purpose", "text", "file"]
    overwrite = None  # type: ignore[assignment]

    key = forms.CharField(label="Name", help_text="Such as Service manual.")
    purpose = Purpose(help_text="It is used for this purpose and no other.")


@page(reviewer=True)
def documents(visit: Visit) -> HttpResponse:
    filters = Filters(visit)
    found = filters.find(DocumentFilter, lambda wanted: list_documents(visit.actor, wanted, visit.now))
    return visit.show("documents/documents", filters=filters, found=found)


@page("GET", "POST", reviewer=True)
def add(visit: Visit) -> HttpResponse:
    form = visit.form(NewDocumentForm)
    if form.is_valid():
        with explaining(form, missing="key"):
            purpose, key = _name(visit, form.cleaned_data)
            with suppress(NotFound):
                get_document(visit.actor, purpose, key, visit.now)
                raise Conflict("A document has this name already. Open it to put in a new edition.", field="key")
            return _put(visit, purpose, key, form)
    return visit.show("form", form=form, title="Add a document", action="Add", back="panel:documents")


@page("GET", "POST", reviewer=True)
def document(visit: Visit) -> HttpResponse:
    """Show a document, and take a new edition. Its name can be any text, so it comes in the query string."""
    found = get_document(visit.actor, *_name(visit, visit.request.GET), visit.now)
    form = visit.form(EditionForm, initial={"readers": found.readers})
    visit.seen.whole(form, [found.section_count, found.updated_at])
    if form.is_valid():
        with explaining(form):
            return _put(visit, found.purpose, found.key, form)
    rows = sections_of(visit.actor, found.purpose, found.key, visit.now)
    return visit.show(
        "documents/document", document=found, form=form, sections=paginate(rows, visit.paging(), ("position",))
    )


@page("GET", "POST", reviewer=True)
def readers(visit: Visit) -> HttpResponse:
    found = get_document(visit.actor, *_name(visit, visit.request.GET), visit.now)
    form = visit.form(ReadersForm, initial={"readers": found.readers})
    if form.is_valid():
        with explaining(form):
            new = parse(NewReaders, {"purpose": found.purpose, "readers": form.cleaned_data["readers"]})
            change_readers(actor=visit.actor, key=found.key, new=new, now=visit.now)
            return visit.done("Saved.", "document", purpose=found.purpose, key=found.key)
    return visit.show("form", form=form, title=f"Who may read “{found.key}”?", action="Save", back="panel:documents")


@page("POST", reviewer=True)
def remove(visit: Visit) -> HttpResponse:
    purpose, key = _name(visit, visit.request.GET)
    remove_document(actor=visit.actor, purpose=purpose, key=key, now=visit.now)
    return visit.done("Removed. Its sections are under Memories, as Cleared, where you can restore them.", "documents")


def _name(visit: Visit, given: Any) -> tuple[str, str]:
    purpose = parse(DocumentPurpose, {"purpose": given.get("purpose", "")}).purpose
    return visit.actor.purpose(purpose), parse(DocumentKey, {"key": given.get("key", "")}).key


def _put(visit: Visit, purpose: str, key: str, form: EditionForm) -> HttpResponse:
    typed = form.cleaned_data
    readers = typed["readers"] if "readers" in form.changed_data else None
    fields = {"purpose": purpose, "readers": readers, "overwrite": typed.get("overwrite", False)}
    if typed["file"]:
        put = put_file(actor=visit.actor, key=key, new=parse(NewEdition, fields), file=typed["file"], now=visit.now)
    else:
        new = parse(NewDocument, fields | {"text": typed["text"]})
        put = put_document(actor=visit.actor, key=key, new=new, now=visit.now)
    counts = f"{put.added} added, {put.changed} changed, {put.unchanged} unchanged, {put.cleared} cleared"
    if put.skipped:
        counts += f", {put.skipped} left as changed by hand"
    if put.unread_pages:
        counts += f". These pages are pictures with no text, and were left out: {', '.join(map(str, put.unread_pages))}"
    return visit.done(f"Saved. Sections: {counts}.", "document", purpose=purpose, key=key)
