"""Connecting an assistant: a key for it, and the configuration to paste."""

import json

from django import forms
from django.conf import settings
from django.http import HttpResponse

from accounts.inputs import NewKey, parse
from accounts.keys import create_key
from memoryapp.panel.fields import Purpose, one_of
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import purpose_names

SAVING = [
    ("ask", "Ask me first. Nothing it saves is used until I approve it."),
    ("save", "Save without asking. I can undo any of it under Review."),
]


class ConnectForm(forms.Form):
    name = forms.CharField(label="Name", help_text="So that you know it later, such as Laptop assistant.")
    default_purpose = Purpose(
        help_text="It sees and saves memories for this purpose and no other. Choose one, or type a new one."
    )
    saving = one_of(
        "May it save without asking?",
        SAVING,
        initial="ask",
        help_text="Either way it must ask before it corrects or erases a memory, or saves one that seems sensitive.",
    )


@page("GET", "POST")
def connect(visit: Visit) -> HttpResponse:
    purposes = purpose_names(visit.actor)
    usual = visit.actor.default_purpose or (purposes[0] if len(purposes) == 1 else "personal")
    form = visit.form(ConnectForm, initial={"default_purpose": usual})
    if form.is_valid():
        with explaining(form):
            given = dict(form.cleaned_data)
            trusted = given.pop("saving") == "save"
            new = parse(NewKey, given | {"kind": "agent", "trusted": trusted})
            new = new.model_copy(update={"purposes": [visit.actor.purpose(new.default_purpose)]})
            key, secret = create_key(actor=visit.actor, new=new, now=visit.now)
            return visit.show("organisation/connected", key=key, secret=secret, paste=_configurations(secret))
    return visit.show("organisation/connect", form=form, purposes=purposes)


def _configurations(secret: str) -> dict[str, str]:
    address = f"{settings.PUBLIC_URL}/mcp"
    servers = {
        "http": {"type": "http", "url": address, "headers": {"Authorization": f"Bearer {secret}"}},
        "stdio": {"command": "wellkept-mcp", "env": {"WELLKEPT_URL": settings.PUBLIC_URL, "WELLKEPT_KEY": secret}},
    }
    pasted = {way: json.dumps({"mcpServers": {"wellkept": server}}, indent=2) for way, server in servers.items()}
    return pasted | {"address": address}
