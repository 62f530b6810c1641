"""Correcting a memory, with a preview of what the correction will reach."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden
from accounts.inputs import parse
from memoryapp.access.browsing import get_record
from memoryapp.access.usable import usable
from memoryapp.common.choices import Status
from memoryapp.forgetting.apply_preview import apply_preview
from memoryapp.forgetting.inputs import NewPreview
from memoryapp.forgetting.pages.ticks import choices_sent, consequences, named_preview, tick_list
from memoryapp.forgetting.previews import Listed, make_preview
from memoryapp.models import Preview, Record
from memoryapp.panel.fields import Lines, Moment, Prose, Value, changed
from memoryapp.panel.page import Visit, explaining, page, permits
from memoryapp.records.cards import card_of
from memoryapp.records.commit import Saved
from memoryapp.records.correct import correct_record
from memoryapp.records.draft import content_of
from memoryapp.records.inputs import Correction
from memoryapp.records.prepare import check_may_write
from memoryapp.records.queries import parents_of

VALUE_HELP = _("Applications read this. If you leave it alone, it follows your new words.")


class CorrectionForm(forms.Form):
    expected_version = forms.IntegerField(widget=forms.HiddenInput)
    text = Prose(label=_("What it should say"))
    value = Value(label=_("Exact value"), required=False, help_text=VALUE_HELP)
    depends_on = forms.MultipleChoiceField(
        label=_("What does your wording rest on?"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("These are its sources as they read now. Untick any that it no longer relies on."),
        error_messages={"invalid_choice": _("One of these changed while you were writing. Read them, and tick again.")},
    )
    reason = forms.CharField(label=_("Why"), required=False, help_text=_("Kept in its history."))
    qualifications = Lines(label=_("Caveats"), help_text=_("One per line. Remove any that no longer hold."))
    valid_from = Moment(label=_("Start using it on"))
    expires_at = Moment(label=_("Stop using it on"))
    review_at = Moment(label=_("Ask me about it on"))

    def __init__(self, record: Record, sources: list[Record], **kwargs: Any) -> None:
        pins = {f"{source.id}:{source.version}": source.current.text for source in sources}
        initial = content_of(record.current) | {"expected_version": record.version, "depends_on": list(pins)}
        super().__init__(initial=initial, **kwargs)
        self.stale = record.status == Status.STALE
        if record.current.value is None:
            del self.fields["value"]
        elif isinstance(record.current.value, str):
            self.fields["value"] = Prose(label=_("Exact value"), rows=1, required=False, help_text=VALUE_HELP)
        if pins and isinstance(field := self.fields["depends_on"], forms.MultipleChoiceField):
            field.choices = list(pins.items())
        else:
            del self.fields["depends_on"]

    def clean(self) -> None:
        if not self.errors and not self.stale and not set(self.changed_data) - {"reason", "expected_version"}:
            self.add_error("text", _("Nothing has changed yet."))

    def correction(self) -> Correction:
        typed = self.cleaned_data
        fields = changed(self) | {"expected_version": typed["expected_version"]}
        if fields.get("value") == "":
            fields["value"] = None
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
        raise Forbidden(
            gettext("This memory cannot be corrected here: it is not in use, or a connected system keeps it.")
        )
    sources = list(parents_of(actor, record, now).order_by("position")) if record.status == Status.STALE else []
    form = visit.form(CorrectionForm, record, usable(actor, sources, now))
    preview = named_preview(visit, "correct")
    if preview and record.id not in Listed.model_validate(preview.listed).roots:
        preview = None
    if form.is_valid():
        with explaining(form):
            return _done(visit, record, _outcome(_save(visit, record, form.correction(), preview)))
    if not preview or Listed.model_validate(preview.listed).roots[record.id] != record.version:
        preview = make_preview(actor=actor, request=NewPreview(action="correct", records=[record.id]), now=now)
    ticks = tick_list(visit, preview)
    reached = consequences(visit, ticks.view)
    return visit.show("records/memory_correct", card=card_of(visit, record), form=form, ticks=ticks, **reached)


def _save(visit: Visit, record: Record, correction: Correction, preview: Preview | None) -> Saved:
    if preview is None:
        if "preview" in visit.request.POST:
            raise Conflict(
                gettext("This page was open for a long time. Check the places again, then save."),
                code="preview_outdated",
            )
        return correct_record(actor=visit.actor, record_id=record.id, correction=correction, now=visit.now)
    choices = choices_sent(visit, preview).model_copy(update={"correction": correction})
    saved = apply_preview(actor=visit.actor, preview_id=preview.id, choices=choices, now=visit.now).corrected
    assert saved is not None
    return saved


def _done(visit: Visit, record: Record, message: str) -> HttpResponse:
    return visit.done(message, "home") if visit.actor.via == "link" else visit.done(message, "memory", record.id)


def _outcome(result: Saved) -> str:
    if result.proposal:
        return gettext("Your correction was sent for review. The memory stays as it is until then.")
    said = [gettext("Corrected.")]
    if count := result.counts.stale:
        said.append(
            ngettext(
                "%(count)s memory built on it stopped being used at once.",
                "%(count)s memories built on it stopped being used at once.",
                count,
            )
            % {"count": count}
        )
    if count := result.counts.contexts:
        said.append(
            ngettext(
                "%(count)s earlier answer is marked as out of date.",
                "%(count)s earlier answers are marked as out of date.",
                count,
            )
            % {"count": count}
        )
    return " ".join(said)
