"""Which memories a page lists or names: some by id, all that match the list's filters, a document, a purpose or all."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Count, Max, Q, QuerySet
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.errors import Conflict, Invalid, NotFound
from accounts.inputs import parse
from memoryapp.access.browsing import browsable
from memoryapp.access.idle import IDLE
from memoryapp.common.choices import Kind, Status
from memoryapp.common.fields import PurposeName
from memoryapp.common.paging import Page
from memoryapp.common.sql import in_ids
from memoryapp.documents.inputs import DocumentName
from memoryapp.models import Record
from memoryapp.panel import wording
from memoryapp.panel.fields import DatedFilters, any_of, filled
from memoryapp.panel.page import Visit
from memoryapp.records.cards import Card, cards, counted
from memoryapp.records.inputs import RecordFilter, Selection
from memoryapp.records.queries import filter_records, page_of, search_records, tags_in_use
from memoryapp.scopes.queries import COUNTED, get_scope

SAID_ORDERS = {"newest": "last_said", "oldest": "first_said"}


class MemoryFilters(DatedFilters):
    field_order = ["q", "purpose", "kind", "status", "shared", "tag", "pinned", "order", "since", "until"]

    q = forms.CharField(
        label=_("Search"),
        required=False,
        widget=forms.SearchInput({"placeholder": _("Any word"), "autocomplete": "off"}),
    )
    kind = any_of(_("Kind"), wording.choices("kind"))
    status = any_of(_("Status"), wording.choices("state", *COUNTED, *IDLE))
    shared = any_of(_("Whose"), [("false", _("Mine")), ("true", _("Shared"))], _("All"))
    tag = forms.CharField(label=_("Tag"), required=False, widget=forms.Select)
    pinned = any_of(_("Pin"), [("true", _("Pinned")), ("false", _("Not pinned"))])
    order = any_of(
        _("Order"), [("newest", _("Newest")), ("oldest", _("Oldest")), ("changed", _("Last changed"))], _("Best match")
    )

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        tags = sorted({*tags_in_use(visit.actor, visit.now), visit.request.GET.get("tag", "")} - {""})
        self.fields["tag"].widget.choices = [("", _("Any")), *((tag, tag) for tag in tags)]

    def clean(self) -> None:
        """Put the Status and Order boxes in the API's terms. The list goes by when a thing was said."""
        asked = self.cleaned_data
        if asked.get("status") in (Status.ACTIVE, *IDLE):
            status = asked.pop("status")
            asked["state"] = "in_use" if status == Status.ACTIVE else status
        order = asked.get("order") or ("" if asked.get("q") else "newest")
        asked["order"] = SAID_ORDERS.get(order, order)


@dataclass(frozen=True)
class Chosen:
    """`spared` counts the shared memories that matched, which are taken only if the filter asks for shared ones."""

    records: QuerySet[Record]
    purpose: str | None = None
    everything: bool = False
    spared: int = 0

    @property
    def entire_scopes(self) -> bool:
        return self.everything or self.purpose is not None

    @cached_property
    def ids(self) -> list[UUID]:
        """Read the ids once, so that the records checked against a preview are the records acted on."""
        return sorted(self.records.values_list("id", flat=True))

    @cached_property
    def tally(self) -> dict[str, Any]:
        """Count the records. The newest one's time shows when it has taken another's place."""
        return self.records.aggregate(count=Count("id"), newest=Max("created_at"))

    def target(self) -> dict[str, Any]:
        """Return the fields of a preview that name these records."""
        if self.entire_scopes:
            return {"purpose": self.purpose, "everything": self.everything}
        return {"records": self.ids}


@dataclass(frozen=True)
class Listed(Page[Card]):
    amount: str = ""


def matching(visit: Visit, wanted: RecordFilter) -> QuerySet[Record]:
    return filter_records(visit.actor, _by_meaning(wanted), visit.now).filter(_without_turns(wanted))


def listed(visit: Visit, wanted: RecordFilter) -> Listed:
    found, ranked = search_records(visit.actor, _by_meaning(wanted), visit.now)
    found = found.filter(_without_turns(wanted))
    page = page_of(found, ranked, wanted)
    return Listed(**vars(page.map(lambda records: cards(visit, records))), amount=counted(found))


def _by_meaning(wanted: RecordFilter) -> RecordFilter:
    return wanted.model_copy(update={"match": "meaning"})


def _without_turns(wanted: RecordFilter) -> Q:
    """Leave turns to their own pages, unless the list is searched or narrowed."""
    return Q() if wanted.q or wanted.kind or wanted.status or wanted.tag or wanted.pinned else ~Q(kind=Kind.MESSAGE)


def all_matching(visit: Visit, filters: MemoryFilters) -> Chosen:
    """Find what "Take all" takes."""
    if not filters.is_valid():
        raise Invalid(gettext("These filters make no sense. Go back to the list, and choose again."))
    wanted, own = parse(RecordFilter, filled(filters)), Q(owner_id=visit.actor.person_id)
    found = matching(visit, wanted)
    return Chosen(found) if wanted.shared else Chosen(found.filter(own), spared=found.exclude(own).count())


def chosen(visit: Visit, form: QueryDict | None = None) -> Chosen:
    """Find the records that the address names, or the `form` sent to it. The filters are always in the address."""
    actor, now, query = visit.actor, visit.now, visit.request.GET if form is None else form
    own = Q(owner_id=actor.person_id)
    match query.get("all"):
        case "everything":
            actor.require_all_purposes()
            return Chosen(browsable(actor, now, own), everything=True)
        case "purpose":
            purpose = get_scope(actor, parse(PurposeName, {"purpose": query.get("purpose")}).purpose).scope.purpose
            return Chosen(browsable(actor, now, own, Q(purpose=purpose)), purpose=purpose)
        case "document":
            named = parse(DocumentName, {"purpose": query.get("purpose"), "key": query.get("key")})
            return Chosen(browsable(actor, now, Q(owner=None, purpose=named.purpose, document=named.key)))
        case "matching":
            choice = all_matching(visit, MemoryFilters(visit))
            if form is None:
                return choice
            # No preview follows, so these must be the very ones that the list counted.
            choice = replace(choice, records=browsable(actor, now, Q(id__in=in_ids(choice.ids))))
            if not visit.seen.still("matching", choice.tally):
                raise Conflict(
                    gettext("The list has changed since you looked, and now has %(count)s to take.") % choice.tally
                )
            return choice
    if "records" not in query:
        raise Invalid(gettext("Tick some memories first."))
    ids = set(parse(Selection, {"records": query.getlist("records")}).records)
    found = browsable(actor, now, Q(id__in=in_ids(ids)))
    if found.count() < len(ids):
        raise NotFound("record")
    return Chosen(found)
