"""Downloading an export."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.actor import Actor
from accounts.errors import NotFound, Unauthenticated
from accounts.inputs import parse
from memoryapp.exports import handover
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


class DownloadForm(forms.Form):
    format = one_of("Format", wording.choices("export_format", explained=True), initial="json")


@require_http_methods(["GET", "HEAD", "POST"])
def download(request: HttpRequest, token: str) -> HttpResponseBase:
    """Show the page behind an emailed link. Only its button uses the link, so a mail scanner cannot."""
    get_token(request)
    visitor: dict[str, Any] = {"browser": request.META["CSRF_COOKIE"], "signed_in": getattr(request, "actor", None)}
    form, now = DownloadForm(request.POST if request.method == "POST" else None), timezone.now()
    try:
        if form.is_valid():
            return handover.download(
                token=token, request=parse(NewExport, form.cleaned_data), now=now, **visitor
            ).response()
        person = handover.linked_person(token=token, now=now, **visitor)
    except NotFound:
        return render(request, "exports/link_ended.html", status=404)
    except Unauthenticated:
        return render(request, "exports/sign_in_first.html", status=403)
    return render(request, "exports/download.html", {"form": form, "person": person})
