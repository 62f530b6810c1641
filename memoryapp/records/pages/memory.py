"""One memory: where it came from, its history, what it reaches, and its pin, tags and readers."""

from dataclasses import dataclass
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.inputs import parse
from memoryapp.access import graph
from memoryapp.access.browsing import get_record, removable
from memoryapp.access.records import readable
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.pages.places import marked_texts, withheld_places
from memoryapp.forgetting.withheld import visible_withholdings
from memoryapp.models import Record, Revision
from memoryapp.panel.fields import Lines, changed
from memoryapp.panel.page import Visit, explaining, page, permits
from memoryapp.recall.inputs import ContextFilter
from memoryapp.recall.queries import list_contexts
from memoryapp.records.cards import SHORT_LIST, any_rebuilding, card_of, card_page
from memoryapp.records.inputs import RecordChange
from memoryapp.records.organise import change_record
from memoryapp.records.pages.correction import may_correct
from memoryapp.records.pages.drawing import draw
from memoryapp.records.queries import links, parents_of, revisions_of

# What the history names when it changes, beside the wording.
DETAILS = {
    "qualifications": _("caveats"),
    "value": _("value"),
    "key": _("topic"),
    "applies_to": _("subject"),
    "speaker": _("speaker"),
    "valid_from": _("start date"),
    "expires_at": _("end date"),
    "review_at": _("date for a second look"),
}


class KeepingForm(forms.Form):
    pinned = forms.BooleanField(label=_("Pinned: given whatever the question"), required=False)
    tags = Lines(label=_("Tags"), help_text=_("One per line."))
    readers = Lines(label=_("Groups that may read it"), help_text=_("One per line. With none, everyone may."))


@dataclass(frozen=True)
class Step:
    revision: Revision
    before: Revision | None

    @property
    def details(self) -> list[str]:
        before, after = self.before or self.revision, self.revision
        return [str(label) for name, label in DETAILS.items() if getattr(before, name) != getattr(after, name)]


@page("GET", "POST")
def memory(visit: Visit, record_id: UUID) -> HttpResponse:
    actor, now = visit.actor, visit.now
    record = get_record(actor, record_id, now)
    linked = links([(record, record.current)])
    readers = linked.readers[record.id]
    form = visit.form(KeepingForm, initial={"pinned": record.pinned, "tags": record.tags, "readers": readers})
    if not record.shared:
        del form.fields["readers"]
    if form.is_valid():
        with explaining(form):
            change_record(actor=actor, record_id=record.id, change=parse(RecordChange, changed(form)), now=now)
            return visit.done(gettext("Saved."), "memory", record.id)
    card = card_of(visit, record)
    built = card_page(visit, readable(actor).filter(id__in=in_ids(graph.descendants([record.id]))), "built")
    used_in = ContextFilter(record=record.id, **visit.paging("answers", SHORT_LIST).model_dump())
    return visit.show(
        "records/memory",
        card=card,
        marked=marked_texts(visit, [record])[record.id],
        held=withheld_places(visit, visible_withholdings(actor).filter(because=record, erased=False), "held"),
        form=form,
        readers=readers,
        may_keep=not record.shared or actor.is_maintainer,
        may_clear=permits(removable, actor, [record.id], now),
        may_erase=permits(removable, actor, [record.id], now, erasing=True),
        proposal=linked.proposals.get(record.id),
        may_correct=may_correct(actor, record),
        sources=card_page(visit, parents_of(actor, record, now), "sources"),
        built=built,
        drawing=draw(visit, card),
        history=_history(visit, record),
        answers=list_contexts(actor, used_in, now),
        working=any_rebuilding([card, *built.items]),
    )


def _history(visit: Visit, record: Record) -> Page[Step]:
    revisions = revisions_of(visit.actor, record)

    def with_previous(newest_first: list[Revision]) -> list[Step]:
        earlier = revisions.filter(version__lt=newest_first[-1].version).last() if newest_first else None
        return [Step(*pair) for pair in zip(newest_first, [*newest_first[1:], earlier], strict=False)]

    return paginate(revisions, visit.paging("history", SHORT_LIST), ("-version",)).map(with_previous)
