"""The filter bars above the lists."""

from collections.abc import Callable
from typing import TypeVar

from django import forms

from accounts.inputs import parse
from memoryapp.panel import wording
from memoryapp.panel.fields import Day, any_of, filled
from memoryapp.panel.page import Visit, explaining
from memoryapp.queries.paging import Page
from memoryapp.queries.scopes import COUNTED, purpose_names
from memoryapp.rules.filters import Paging

P = TypeVar("P", bound=Paging)
T = TypeVar("T")


class Filters(forms.Form):
    # A link may name a purpose that the list does not offer, which is no error: it only finds nothing.
    purpose = forms.CharField(label="Purpose", required=False, widget=forms.Select)

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit.request.GET)
        self.visit = visit
        names = sorted({*purpose_names(visit.actor), visit.request.GET.get("purpose", "")} - {""})
        self.fields["purpose"].widget.choices = [("", "Any"), *((name, name) for name in names)]

    def find(self, model: type[P], query: Callable[[P], Page[T]]) -> Page[T]:
        """The page that these filters ask for. If they make no sense it is empty, and the form says why."""
        if self.is_valid():
            with explaining(self):
                return query(parse(model, filled(self) | self.visit.paging().model_dump()))
        return Page([], 0, None)


class DatedFilters(Filters):
    since = Day(label="From")
    until = Day(label="To")


class MemoryFilters(DatedFilters):
    field_order = ["q", "purpose", "kind", "status", "shared", "since", "until", "order"]

    q = forms.CharField(
        label="Search", required=False, widget=forms.SearchInput({"placeholder": "Any word", "autocomplete": "off"})
    )
    kind = any_of("Kind", wording.choices("kind"))
    status = any_of("Status", wording.choices("state", *COUNTED))
    shared = any_of("Whose", [("false", "Mine"), ("true", "Shared")], "All")
    order = any_of("Order", [("oldest", "Oldest"), ("changed", "Last changed")], "Newest")
    tag = forms.CharField(required=False, widget=forms.HiddenInput)


class ContextFilters(DatedFilters):
    field_order = ["id", "person", "conversation", "purpose", "state", "made_for"]

    id = forms.UUIDField(
        label="Id",
        required=False,
        widget=forms.TextInput({"placeholder": "Paste an id", "autocomplete": "off"}),
        error_messages={"invalid": "Paste the whole id, which has 36 characters."},
    )
    conversation = forms.CharField(label="Conversation", required=False)
    person = forms.CharField(label="Person", required=False)
    state = any_of("State", [("current", "Current"), ("outdated", "Changed since")])
    made_for = any_of("Used for", [("jobs", "Wellkept’s own jobs"), ("all", "Both")], "Answers")

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        if not visit.actor.is_staff:
            del self.fields["person"]


class ProposalFilters(Filters):
    status = any_of(
        "Status", [*wording.choices("proposal", "approved", "rejected", "outdated"), ("all", "All")], "Waiting"
    )
    action = any_of("Change", wording.choices("action"))
    shared = any_of("Where", [("false", "Personal"), ("true", "Shared")])
    flagged = any_of("Warnings", [("true", "With"), ("false", "Without")])


class ActivityFilters(DatedFilters):
    field_order = ["purpose", "kind", "shared"]

    kind = any_of("What", wording.choices("activity"))
    shared = any_of("Whose", [("true", "Shared memory")], "Mine")

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        if not visit.actor.is_reviewer:
            del self.fields["shared"]


class JobFilters(Filters):
    status = any_of("Status", wording.choices("job_status"))


class PeopleFilters(forms.Form):
    q = forms.CharField(label="Search by user name", required=False, widget=forms.SearchInput)
