"""Downloading an export."""

from django import forms
from django.http import StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from accounts.actor import Actor
from accounts.inputs import parse
from memoryapp.exports.export import NewExport
from memoryapp.exports.export import export as export_memory
from memoryapp.panel import wording
from memoryapp.panel.fields import any_of, one_of
from memoryapp.panel.page import Visit, page
from memoryapp.scopes.queries import purpose_names


class ExportForm(forms.Form):
    format = one_of(_("Format"), wording.choices("export_format", explained=True), initial="json")
    purpose = any_of(_("Purpose"), [], _("All"))
    include = forms.BooleanField(label=_("Add my questions and activity"), required=False)

    def __init__(self, actor: Actor) -> None:
        super().__init__(auto_id="export_%s")
        self.fields["purpose"] = any_of(_("Purpose"), [(name, name) for name in purpose_names(actor)], _("All"))
        self.fields["include"].widget.attrs["value"] = "all"


@page("POST")
def export(visit: Visit) -> StreamingHttpResponse:
    sent = visit.request.POST
    request = parse(NewExport, {name: sent[name] for name in NewExport.model_fields if sent.get(name)})
    return export_memory(actor=visit.actor, request=request, now=visit.now).response()
