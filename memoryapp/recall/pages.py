"""What assistants were given before they answered."""

from dataclasses import dataclass
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from memoryapp.access.browsing import browsable
from memoryapp.common import limits
from memoryapp.common.sql import in_ids
from memoryapp.models import Record
from memoryapp.panel.fields import DatedFilters, any_of
from memoryapp.panel.page import Visit, page
from memoryapp.recall.bar import shares
from memoryapp.recall.inputs import ContextFilter
from memoryapp.recall.queries import get_context, list_contexts


class ContextFilters(DatedFilters):
    field_order = ["id", "person", "conversation", "purpose", "state", "made_for"]

    id = forms.UUIDField(
        label=_("Id"),
        required=False,
        widget=forms.TextInput({"placeholder": _("Paste an id"), "autocomplete": "off"}),
        error_messages={"invalid": _("Paste the whole id, which has 36 characters.")},
    )
    conversation = forms.CharField(label=_("Conversation"), required=False)
    person = forms.CharField(label=_("Person"), required=False)
    state = any_of(_("State"), [("current", _("Current")), ("outdated", _("Changed since"))])
    made_for = any_of(_("Used for"), [("jobs", _("Wellkept’s own jobs")), ("all", _("Both"))], _("Answers"))

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        if not visit.actor.is_staff:
            del self.fields["person"]


@dataclass(frozen=True)
class EntryRow:
    """A memory that a context names. `text` and `now` are None where the reader may not see them."""

    id: UUID
    reason: str
    text: str | None
    now: Record | None
    version: int | None = None
    tokens: int = 0
    changed: bool = False


@page()
def contexts(visit: Visit) -> HttpResponse:
    filters = ContextFilters(visit)
    found = filters.find(ContextFilter, lambda wanted: list_contexts(visit.actor, wanted, visit.now))
    return visit.show("recall/contexts", filters=filters, found=found)


@page()
def context(visit: Visit, context_id: UUID) -> HttpResponse:
    view = get_context(visit.actor, context_id, visit.now)
    omitted = {UUID(omission["id"]): omission["reason"] for omission in view.context.omitted}
    named = in_ids([*omitted, *(shown.record.id for shown in view.entries)])
    present = {record.id: record for record in browsable(visit.actor, visit.now, Q(id__in=named))}
    given = {
        str(shown.record.id): EntryRow(
            id=shown.record.id,
            reason=shown.entry.reason,
            text=shown.revision.text if shown.revision else None,
            now=present.get(shown.record.id),
            version=shown.entry.version,
            tokens=shown.entry.tokens,
            changed=shown.record.id in view.freshness.changed,
        )
        for shown in view.entries
    }
    left_out = [
        EntryRow(
            record_id, why, present[record_id].current.text if record_id in present else None, present.get(record_id)
        )
        for record_id, why in omitted.items()
    ]
    return visit.show(
        "recall/context",
        view=view,
        given=list(given.values()),
        changes=[line for line in given.values() if line.changed],
        left_out=left_out,
        omission_limit=limits.OMISSIONS,
        conflicts=[(key, [given[record_id] for record_id in ids if record_id in given]) for key, ids in view.conflicts],
        shares=shares(
            ((row.reason, row.tokens) for row in given.values()), view.context.tokens, view.context.budget_tokens
        ),
    )
