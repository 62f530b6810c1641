"""Checking an answer against what the assistant was given."""

from uuid import UUID

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse
from gate.answers.check import Answer, Checked, check_answer, context_to_check
from memoryapp.models import Revision
from memoryapp.panel.fields import Prose
from memoryapp.panel.once import changes_nothing
from memoryapp.panel.page import Visit, explaining, page


class AnswerForm(forms.Form):
    answer = Prose(label="The assistant’s answer", rows=6, help_text="Paste it here. It is not saved.")


@changes_nothing
@page("GET", "POST")
def check(visit: Visit, context_id: UUID) -> HttpResponse:
    form = visit.form(AnswerForm)
    if form.is_valid():
        with explaining(form):
            new = parse(Answer, form.cleaned_data)
            checked = check_answer(actor=visit.actor, context_id=context_id, new=new, now=visit.now)
            faults = {fault["check"]: fault for fault in checked.faults}
            overstated = _overstated(checked)
            return visit.show(
                "answers/check", form=form, view=checked.view, checked=True, faults=faults, overstated=overstated
            )
    return visit.show("answers/check", form=form, view=context_to_check(visit.actor, context_id, visit.now))


def _overstated(checked: Checked) -> list[Revision]:
    ids = {each for fault in checked.faults if fault["check"] == "qualifications" for each in fault["records"]}
    return [shown.revision for shown in checked.view.entries if shown.revision and str(shown.record.id) in ids]
