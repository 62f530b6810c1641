"""For admins: holds, which put off the destruction of what is erased."""

from uuid import UUID

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse
from memoryapp.common.paging import paginate
from memoryapp.forgetting.holds import lift_hold, place_hold
from memoryapp.forgetting.inputs import NewHold
from memoryapp.forgetting.queries import visible_holds
from memoryapp.panel.fields import Purpose, filled
from memoryapp.panel.page import Visit, explaining, page


class HoldForm(forms.Form):
    handle = forms.CharField(
        label="Person", required=False, help_text="Their user name. With none, it covers everyone."
    )
    purpose = Purpose(required=False, help_text="With none, it covers all of that person’s.")
    reason = forms.CharField(label="Why", help_text="The people whom it covers will read this.")

    def clean(self) -> None:
        if not self.errors and not filled(self).keys() & {"handle", "purpose"}:
            self.add_error("handle", "Give a person, a purpose or both.")


@page("GET", "POST", admin=True)
def holds(visit: Visit) -> HttpResponse:
    form = visit.form(HoldForm)
    if form.is_valid():
        with explaining(form, missing="handle"):
            place_hold(actor=visit.actor, new=parse(NewHold, filled(form)), now=visit.now)
            return visit.done("Hold placed.", "holds")
    found = paginate(visible_holds(visit.actor).select_related("owner", "placed_by"), visit.paging())
    return visit.show("forgetting/holds", form=form, found=found)


@page("POST", admin=True)
def lift(visit: Visit, hold_id: UUID) -> HttpResponse:
    lift_hold(actor=visit.actor, hold_id=hold_id, now=visit.now)
    return visit.done("Hold lifted. What waited for it alone is now destroyed.", "holds")
