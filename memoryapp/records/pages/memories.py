"""The list of memories, adding one, and summarising, pinning, tagging or exporting some."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound
from accounts.inputs import parse
from memoryapp.access.browsing import browsable
from memoryapp.common.choices import SHARED_KINDS, Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.exports.export import NewExport, export
from memoryapp.panel import wording
from memoryapp.panel.fields import Lines, Moment, Prose, Purpose, filled, one_of
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.records.cards import counted
from memoryapp.records.inputs import NewRecord, RecordChange, RecordFilter
from memoryapp.records.organise import organise_records
from memoryapp.records.pages.selection import MemoryFilters, all_matching, chosen, listed
from memoryapp.records.queries import tagged
from memoryapp.records.remember import remember
from memoryapp.scopes.queries import purpose_names
from memoryapp.summaries.jobs import NewSummary, request_summary

OWN_KINDS = (Kind.REPORT, Kind.PREFERENCE, Kind.EPISODE)


class MemoryForm(forms.Form):
    text = Prose(label=_("What should be remembered?"))
    purpose = Purpose(
        help_text=_("It is used for this purpose and no other. Choose one, or type a new one such as travel.")
    )
    kind = one_of(_("Kind"), wording.choices("kind", *OWN_KINDS, Kind.REFERENCE, explained=True), initial=Kind.REPORT)
    qualifications = Lines(label=_("Caveats"), help_text=_("One per line, such as “not confirmed yet”."))
    expires_at = Moment(label=_("Stop using it on"))
    pinned = forms.BooleanField(label=_("Pin it, so that it is given whatever the question"), required=False)

    def __init__(self, actor: Actor, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if actor.is_guest:
            self.fields["kind"] = one_of(
                _("Kind"), wording.choices("kind", *OWN_KINDS, explained=True), initial="report"
            )


@page()
def memories(visit: Visit) -> HttpResponse:
    filters = MemoryFilters(visit)
    found = filters.find(RecordFilter, lambda wanted: listed(visit, wanted))
    takeable = all_matching(visit, filters) if found.count else None
    visit.seen.still("matching", takeable and takeable.tally)
    return visit.show("records/memories", filters=filters, found=found, takeable=takeable)


@page("GET", "POST")
def add(visit: Visit) -> HttpResponse:
    form = visit.form(MemoryForm, visit.actor, initial={"purpose": visit.actor.default_purpose})
    if form.is_valid():
        with explaining(form):
            new = parse(NewRecord, filled(form) | {"shared": form.cleaned_data["kind"] in SHARED_KINDS})
            saved = remember(actor=visit.actor, new=new, now=visit.now)
            outcome = gettext("Sent for review.") if saved.record.status == Status.PROPOSED else gettext("Remembered.")
            return visit.done(
                outcome if saved.created else gettext("This was remembered already."), "memory", saved.record.id
            )
    return visit.show("records/memory_add", form=form, purposes=purpose_names(visit.actor))


@page("POST")
def summarise(visit: Visit) -> HttpResponse:
    if not (ticked := visit.request.POST.getlist("records")):
        raise Invalid(gettext("Tick the memories to summarise first."))
    ids = parse(NewSummary, {"records": ticked}).records or []
    purposes = set(browsable(visit.actor, visit.now, Q(id__in=in_ids(ids))).values_list("purpose", flat=True))
    if not purposes:
        raise NotFound("record")
    if len(purposes) > 1:
        raise Invalid(
            gettext("A summary stays within one purpose. You ticked memories of %(purposes)s.")
            % {"purposes": gettext(" and ").join(sorted(purposes))}
        )
    job = request_summary(actor=visit.actor, new=NewSummary(purpose=purposes.pop(), records=ids), now=visit.now)
    return redirect("panel:job", job.id)


@page("POST")
def organise(visit: Visit) -> HttpResponse:
    form = visit.request.POST
    untag: list[str] = []
    match form.get("action"), form.get("new_tag", "").strip():
        case "pin" | "unpin" as action, str():
            change, outcome = (
                RecordChange(pinned=action == "pin"),
                gettext("Pinned %(amount)s.") if action == "pin" else gettext("Unpinned %(amount)s."),
            )
        case "tag", tag if tag:
            change, outcome = parse(RecordChange, {"tags": [tag]}), gettext("Tagged %(amount)s.")
        case "untag", tag if tag:
            change, untag, outcome = (
                RecordChange(),
                parse(RecordChange, {"tags": [tag]}).tags or [],
                gettext("Removed the tag from %(amount)s."),
            )
        case _:
            raise Invalid(gettext("Type the tag to add or remove, or choose Pin or Unpin."))
    choice = chosen(visit, form)
    records = choice.records.filter(tagged(tag)) if untag else choice.records
    said = outcome % {"amount": counted(records)}
    if ids := list(records.values_list("id", flat=True)):
        organise_records(actor=visit.actor, ids=ids, change=change, now=visit.now, untag=untag)
    if choice.spared:
        said += " " + gettext("Shared ones were left alone. To take those, set Whose to Shared.")
    filters = {name: visit.request.GET[name] for name in MemoryFilters(visit).changed_data}
    return visit.done(said, "memories", **filters)


@page("POST")
def export_chosen(visit: Visit) -> StreamingHttpResponse:
    form = visit.request.POST
    request = parse(NewExport, {"format": form.get("format")})
    if not (ids := list(chosen(visit, form).records.exclude(owner=None).values_list("id", flat=True))):
        raise Invalid(gettext("An export holds only your own memories, and you chose none of those."))
    return export(actor=visit.actor, request=request, ids=ids, now=visit.now).response()
