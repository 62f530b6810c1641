"""Correcting a memory, with a preview of what the correction will reach."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.template.defaultfilters import pluralize

from accounts.actor import Actor
from accounts.errors import Forbidden
from accounts.inputs import parse
from memoryapp.access.browsing import get_record
from memoryapp.access.usable import usable
from memoryapp.changes import finding
from memoryapp.changes.finding import Question
from memoryapp.changes.plan import Cause, Reach, plan_change
from memoryapp.common.choices import Status
from memoryapp.models import Record
from memoryapp.panel.fields import Lines, Moment, Prose, Value, changed
from memoryapp.panel.page import Visit, explaining, page, permits
from memoryapp.records.cards import card_of, card_page
from memoryapp.records.commit import Saved
from memoryapp.records.correct import correct_record
from memoryapp.records.draft import content_of
from memoryapp.records.inputs import Correction
from memoryapp.records.prepare import check_may_write
from memoryapp.records.queries import parents_of


class CorrectionForm(forms.Form):
    expected_version = forms.IntegerField(widget=forms.HiddenInput)
    text = Prose(label="What it should say")
    value = Value(label="Exact value", required=False, help_text="Applications read this. Keep it true to the words.")
    depends_on = forms.MultipleChoiceField(
        label="What does your wording rest on?",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="These are its sources as they read now. Untick any that it no longer relies on.",
        error_messages={"invalid_choice": "One of these changed while you were writing. Read them, and tick again."},
    )
    reason = forms.CharField(label="Why", required=False, help_text="Kept in its history.")
    qualifications = Lines(label="Caveats", help_text="One per line. Remove any that no longer hold.")
    valid_from = Moment(label="Start using it on")
    expires_at = Moment(label="Stop using it on")
    review_at = Moment(label="Ask me about it on")

    def __init__(self, record: Record, sources: list[Record], **kwargs: Any) -> None:
        pins = {f"{source.id}:{source.version}": source.current.text for source in sources}
        initial = content_of(record.current) | {"expected_version": record.version, "depends_on": list(pins)}
        super().__init__(initial=initial, **kwargs)
        self.stale = record.status == Status.STALE
        if record.current.value is None:
            del self.fields["value"]
        if pins and isinstance(field := self.fields["depends_on"], forms.MultipleChoiceField):
            field.choices = list(pins.items())
        else:
            del self.fields["depends_on"]

    def clean(self) -> None:
        if not self.errors and not self.stale and not set(self.changed_data) - {"reason", "expected_version"}:
            self.add_error("text", "Nothing has changed yet.")

    def correction(self) -> Correction:
        typed = self.cleaned_data
        fields = changed(self) | {"expected_version": typed["expected_version"]}
        if "text" in fields:
            # New words drop the old caveats unless they are named, and here the person has seen and kept them.
            fields.setdefault("qualifications", self.initial["qualifications"])
        if self.stale:
            pins = (pin.split(":") for pin in typed.get("depends_on", []))
            fields["depends_on"] = [{"id": source, "version": int(version)} for source, version in pins]
        return parse(Correction, fields)


def may_correct(actor: Actor, record: Record) -> bool:
    return record.status in (Status.ACTIVE, Status.STALE) and permits(
        check_may_write, actor, record.kind, shared=record.shared
    )


@page("GET", "POST")
def correct(visit: Visit, record_id: UUID) -> HttpResponse:
    actor, now = visit.actor, visit.now
    record = get_record(actor, record_id, now)
    if not may_correct(actor, record):
        raise Forbidden("This memory cannot be corrected here: it is not in use, or a connected system keeps it.")
    sources = list(parents_of(actor, record, now).order_by("position")) if record.status == Status.STALE else []
    form = visit.form(CorrectionForm, record, usable(actor, sources, now))
    if form.is_valid():
        with explaining(form):
            result = correct_record(actor=actor, record_id=record.id, correction=form.correction(), now=now)
            if visit.actor.via == "link":
                return visit.done(_outcome(result), "home")
            return visit.done(_outcome(result), "memory", record.id)
    found = finding.find(record.scope, Question.about(Cause.CORRECTED, [record]))
    reach = Reach(actor, plan_change(Cause.CORRECTED, [record.id], found.matches))
    return visit.show(
        "records/memory_correct",
        card=card_of(visit, record),
        form=form,
        built=card_page(visit, reach.records(reach.plan.stale - reach.plan.withheld), "built"),
        turns=card_page(visit, reach.messages, "turns"),
        answers=reach.contexts.count(),
        jobs=reach.jobs.count(),
    )


def _outcome(result: Saved) -> str:
    if result.proposal:
        return "Your correction was sent for review. The memory stays as it is until then."
    said = ["Corrected."]
    if count := result.counts.stale:
        said.append(f"{count} {pluralize(count, 'memory,memories')} built on it stopped being used at once.")
    if count := result.counts.contexts:
        said.append(f"{count} earlier {pluralize(count, 'answer is,answers are')} marked as out of date.")
    return " ".join(said)
