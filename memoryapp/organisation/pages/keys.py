"""Listing, making and revoking keys, and connecting an assistant with one."""

from typing import Any
from uuid import UUID

from django import forms
from django.db import models
from django.http import HttpResponse

from accounts.actor import Actor
from accounts.inputs import NewKey, parse
from accounts.keys import create_key, revoke_key, visible_keys
from memoryapp.common.paging import paginate
from memoryapp.organisation import snippets
from memoryapp.panel import wording
from memoryapp.panel.fields import Count, Lines, Moment, Purpose, Purposes, filled, one_of
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import purpose_names


class KeyForm(forms.Form):
    name = forms.CharField(label="Name", help_text="What will hold the key, such as Laptop assistant.")
    kind = forms.ChoiceField()
    purposes = Purposes(label="Purposes it may use", help_text="One per line. With none, it may use all that you can.")
    default_purpose = Purpose(label="Usual purpose", required=False, help_text="Used when it names none.")
    trusted = forms.BooleanField(
        label="Save without asking",
        required=False,
        help_text="For an assistant. Its statements and preferences are used at once, unless the purpose has "
        "everything reviewed or a check finds fault. Review lists them, so that you can undo any.",
    )
    erase_across_people = forms.BooleanField(
        label="May erase across people",
        required=False,
        help_text="For an application. One call, such as mem0’s reset, can then erase what is remembered about "
        "everyone. Leave it off unless the application must do that.",
    )
    policies = Lines(label="Policies it may ask about", help_text="For a connected system. One per line.")
    rate_limit = Count(label="Most requests a minute", help_text="With none, there is no limit.")
    expires_at = Moment(label="Stops working on")

    def __init__(self, actor: Actor, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        kinds = () if actor.is_admin else ("agent", "person") if actor.in_person else ("agent",)
        self.fields["kind"] = one_of("Kind", wording.choices("key", *kinds, explained=True), initial="agent")
        if not actor.is_admin:
            del self.fields["policies"], self.fields["erase_across_people"]


@page()
def keys(visit: Visit) -> HttpResponse:
    found = visible_keys(visit.actor).annotate(offspring=models.Count("made", filter=models.Q(made__revoked_at=None)))
    return visit.show("organisation/keys", found=paginate(found, visit.paging()), now=visit.now)


@page("GET", "POST")
def add(visit: Visit) -> HttpResponse:
    form = visit.form(KeyForm, visit.actor)
    if form.is_valid():
        with explaining(form):
            key, secret = create_key(actor=visit.actor, new=parse(NewKey, filled(form)), now=visit.now)
            # Shown in this answer, since a redirect would have to keep the secret somewhere.
            return visit.show("organisation/key_made", key=key, secret=secret)
    return visit.show("form", form=form, title="Make a key", action="Make the key", back="panel:keys")


@page("POST")
def revoke(visit: Visit, key_id: UUID) -> HttpResponse:
    revoke_key(actor=visit.actor, key_id=key_id, now=visit.now)
    return visit.done("Key revoked. It stopped working at once, as did any key that it made.", "keys")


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

    def new_key(self, actor: Actor) -> NewKey:
        given = dict(self.cleaned_data)
        trusted = given.pop("saving") == "save"
        new = parse(NewKey, given | {"kind": "agent", "trusted": trusted})
        return new.model_copy(update={"purposes": [actor.purpose(new.default_purpose)]})


def usual_purpose(actor: Actor, purposes: list[str]) -> str:
    return actor.default_purpose or (purposes[0] if len(purposes) == 1 else "personal")


@page("GET", "POST")
def connect(visit: Visit) -> HttpResponse:
    purposes, address = purpose_names(visit.actor), snippets.mcp_address()
    form = visit.form(ConnectForm, initial={"default_purpose": usual_purpose(visit.actor, purposes)})
    if form.is_valid():
        with explaining(form):
            key, secret = create_key(actor=visit.actor, new=form.new_key(visit.actor), now=visit.now)
            paste = {"http": snippets.mcp(secret), "stdio": snippets.mcp_bridge(secret), "address": address}
            return visit.show("organisation/connected", key=key, secret=secret, paste=paste)
    return visit.show("organisation/connect", form=form, purposes=purposes, address=address)
