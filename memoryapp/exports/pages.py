"""Downloading an export."""

from typing import cast

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from accounts.actor import Actor
from accounts.inputs import parse
from memoryapp.exports import export as export_export
from memoryapp.exports.export import Export, NewExport
from memoryapp.panel import wording
from memoryapp.panel.fields import any_of, one_of
from memoryapp.panel.page import Visit, page
from memoryapp.scopes.queries import purpose_names


def download(made: Export) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, made.filename), "Cache-Control": "no-store"}
    return cast(HttpResponse, StreamingHttpResponse(made.chunks, content_type=made.content_type, headers=headers))


class ExportForm(forms.Form):
    format = one_of("Format", wording.choices("export_format", explained=True), initial="json")
    purpose = any_of("Purpose", [], "All")
    include = forms.BooleanField(label="Add my questions and activity", required=False)

    def __init__(self, actor: Actor) -> None:
        super().__init__(auto_id="export_%s")
        self.fields["purpose"] = any_of("Purpose", [(name, name) for name in purpose_names(actor)], "All")
        self.fields["include"].widget.attrs["value"] = "all"


@page("POST")
def export(visit: Visit) -> HttpResponse:
    sent = visit.request.POST
    request = parse(NewExport, {name: sent[name] for name in NewExport.model_fields if sent.get(name)})
    return download(export_export.export(actor=visit.actor, request=request, now=visit.now))
