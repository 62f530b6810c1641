"""A preview as a list to tick, and the choices that a form sends back for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings

from accounts.errors import NotFound
from accounts.inputs import Input, parse
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.common.choices import Kind
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.inputs import Choices
from memoryapp.forgetting.pages.places import Place
from memoryapp.forgetting.previews import Listed, PreviewView, get_preview, show_preview
from memoryapp.models import Preview
from memoryapp.panel import wording
from memoryapp.panel.page import Visit
from memoryapp.records.cards import card_page

# Of the fields that a form may hold, those left for everything but ticks.
OTHER_FIELDS = 100


class Named(Input):
    preview: UUID


@dataclass(frozen=True)
class Tick:
    """`fixed` says that the form has no room for its box, so it stays as the preview listed it."""

    place: Place
    ticked: bool
    fixed: bool
    offered: str | None = None


@dataclass
class TickList:
    view: PreviewView
    memories: list[Tick] = field(default_factory=list)
    places: list[Tick] = field(default_factory=list)
    offered: list[Tick] = field(default_factory=list)

    @property
    def amount(self) -> str:
        messages = sum(tick.place.record.kind == Kind.MESSAGE for tick in self.memories)
        return wording.amounts(len(self.memories) - messages, messages)

    @property
    def said(self) -> list[Tick]:
        return [tick for tick in self.places if not tick.place.is_reply]

    @property
    def replies(self) -> list[Tick]:
        return [tick for tick in self.places if tick.place.is_reply]

    @property
    def fixed(self) -> int:
        return sum(tick.fixed for tick in (*self.memories, *self.places, *self.offered))

    @cached_property
    def built(self) -> int:
        return self.view.records.exclude(id__in=in_ids(self.view.listed.roots)).count()

    @property
    def is_empty(self) -> bool:
        return not (self.memories or self.places or self.offered)


def named_preview(visit: Visit, action: str) -> Preview | None:
    """Fetch the preview that the form names, or else the address. It is None if there is none, or it has lapsed."""
    if not (named := visit.request.POST.get("preview") or visit.request.GET.get("preview")):
        return None
    try:
        preview = get_preview(visit.actor, parse(Named, {"preview": named}).preview, visit.now)
    except NotFound:
        return None
    return preview if preview.action == action else None


def _boxes(listed: Listed) -> dict[UUID, bool]:
    """Return the ids that get a box, each with whether it starts ticked."""
    boxes = [(record_id, True) for record_id in sorted(listed.roots) if listed.described]
    boxes += [(sentence.id, not sentence.offered) for sentence in listed.sentences]
    return dict(boxes[: settings.DATA_UPLOAD_MAX_NUMBER_FIELDS - OTHER_FIELDS])


def choices_sent(visit: Visit, preview: Preview) -> Choices:
    ticked, boxes = set(visit.request.POST.getlist("take")), _boxes(Listed.model_validate(preview.listed))
    return Choices(
        without=[box for box, at_first in boxes.items() if at_first and str(box) not in ticked],
        also=[box for box, at_first in boxes.items() if not at_first and str(box) in ticked],
    )


def tick_list(visit: Visit, preview: Preview) -> TickList:
    """List all of a preview. A form that comes back keeps its ticks."""
    view, boxes = show_preview(visit.actor, preview), _boxes(Listed.model_validate(preview.listed))
    sent = visit.request.POST
    ticked = set(sent.getlist("take")) if sent.get("preview") == str(preview.id) else None

    def tick(place: Place, offered: str | None = None) -> Tick:
        as_listed = ticked is None or place.id not in boxes
        return Tick(
            place, not offered if as_listed else str(place.id) in (ticked or ()), place.id not in boxes, offered
        )

    ticks = TickList(view)
    if view.listed.described:
        records = list(view.reach.records(view.listed.roots).select_related("head").order_by("position"))
        note_all_shown(Read.RECORDS, records)
        ticks.memories = [tick(Place(record.id, record, 0, len(record.current.text))) for record in records]
    for shown in view.sentences:
        place = Place(shown.id, shown.record, shown.match.start, shown.match.end)
        (ticks.offered if shown.offered else ticks.places).append(tick(place, shown.offered))
    return ticks


def consequences(visit: Visit, view: PreviewView) -> dict[str, Any]:
    """List what goes, or goes out of use, with the things that a preview names."""
    reach, others = view.reach, view.records.exclude(id__in=in_ids(view.listed.roots))
    unlisted = view.messages.exclude(id__in=in_ids(match.record for match in view.listed.matches))
    stale = reach.plan.stale - reach.plan.withheld if reach.plan.effects.erases else set()
    return {
        "built": card_page(visit, others.exclude(kind=Kind.MESSAGE), "built"),
        "turns": card_page(visit, others.filter(kind=Kind.MESSAGE), "turns"),
        "withheld": card_page(visit, unlisted.exclude(id__in=others.values("id")), "withheld"),
        "stale": card_page(visit, reach.records(stale), "stale"),
        "answers": reach.contexts.count(),
        "jobs": reach.jobs.count(),
        "holds": view.holds,
    }
