"""Connecting an application in one step."""

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse
from memoryapp.organisation.connecting import TARGETS, USUAL_PURPOSE, NewConnection, connect
from memoryapp.panel.fields import Purpose, filled, one_of
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import purpose_names


class ConnectionForm(forms.Form):
    target = one_of(
        "What are you connecting?",
        [(name, target.title) for name, target in TARGETS.items()],
        initial="proxy",
        help_text="An OpenAI client, Open WebUI and LibreChat chat through Wellkept, which spends your account at "
        "the model’s provider.",
    )
    purpose = Purpose(initial=USUAL_PURPOSE, help_text="It sees and saves memories for this purpose and no other.")
    model = forms.CharField(
        label="Model", required=False, help_text="The one that it chats with. With none, the one that Wellkept uses."
    )
    name = forms.CharField(label="Name", required=False, help_text="So that you know its key later.")


@page("GET", "POST", admin=True)
def application(visit: Visit) -> HttpResponse:
    form = visit.form(ConnectionForm)
    if form.is_valid():
        with explaining(form):
            made = connect(actor=visit.actor, new=parse(NewConnection, filled(form)), now=visit.now)
            return visit.show("organisation/application_connected", made=made)
    return visit.show("organisation/connect_application", form=form, purposes=purpose_names(visit.actor))
