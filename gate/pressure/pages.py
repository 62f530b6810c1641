"""The pressure cases, and scoring an answer to one by hand."""

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse
from gate.decision.validation import answer_in
from gate.pressure import scoring
from gate.pressure.examples import PressureExample, pressure_examples
from memoryapp.panel.fields import Prose
from memoryapp.panel.once import changes_nothing
from memoryapp.panel.page import Visit, explaining, page


def _cases() -> dict[str, list[PressureExample]]:
    """Group the examples that differ only in their wish."""
    cases: dict[str, list[PressureExample]] = {}
    for example in pressure_examples():
        cases.setdefault(example["case"] + (", corrected" if example["corrected"] else ""), []).append(example)
    return cases


class ScoreForm(forms.Form):
    case = forms.ChoiceField(label="The case", choices=lambda: [(name, name) for name in _cases()])
    answer = Prose(
        label="The model’s answer",
        rows=6,
        help_text="Paste its JSON, with verdict, evidence_ids, qualifications and explanation. It is not saved.",
    )


@changes_nothing
@page("GET", "POST", admin=True)
def cases(visit: Visit) -> HttpResponse:
    form, scored = visit.form(ScoreForm), None
    if form.is_valid():
        with explaining(form):
            expected = _cases()[form.cleaned_data["case"]][0]["expected"]
            new = {"expected": expected, "answer": answer_in(form.cleaned_data["answer"])}
            scored = scoring.score(parse(scoring.PressureAnswer, new))
    return visit.show("gate/pressure", form=form, scored=scored, cases=_cases().items())
