"""The filter bars above the lists."""

from collections.abc import Callable
from typing import TypeVar

from django import forms

from accounts.inputs import parse
from memoryapp.common.paging import Page, Paging
from memoryapp.panel.fields import Day, filled
from memoryapp.panel.page import Visit, explaining
from memoryapp.scopes.queries import purpose_names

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
