"""Opening contexts to staff."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.errors import NotFound
from accounts.inputs import parse
from accounts.models import Team
from memoryapp.models import Context
from memoryapp.panel.fields import Moment, one_of
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.recall.queries import get_context
from memoryapp.sharing.grants import create_grant, revoke_grant
from memoryapp.sharing.inputs import DEFAULT_LIFE, GrantFilter, NewGrant
from memoryapp.sharing.queries import Grantees, grantees, list_grants


class ShareForm(forms.Form):
    def __init__(self, context: Context, staff: Grantees, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reaches: dict[str, tuple[str, dict[str, object]]] = {
            "context": ("Only this answer", {"context": context.id}),
            "conversation": (
                f"Every answer in the conversation “{context.conversation}”, later ones too",
                {"conversation": context.conversation, "purpose": context.purpose},
            ),
            "purpose": (f"Every answer for {context.purpose}, later ones too", {"purpose": context.purpose}),
        }
        if not context.conversation:
            del self.reaches["conversation"]
        people = [(f"handle:{handle}", handle) for handle in staff.handles]
        groups = [(f"group:{group}", f"Staff in the group {group}") for group in staff.groups]
        self.fields["what"] = one_of(
            "What", [(name, reach[0]) for name, reach in self.reaches.items()], initial="context"
        )
        self.fields["who"] = forms.ChoiceField(label="With", choices=[("", "Choose…"), *people, *groups])
        self.fields["expires_at"] = Moment(label="Until")
        self.fields["expires_at"].required = True

    def grant(self) -> NewGrant:
        typed = self.cleaned_data
        kind, _, name = typed["who"].partition(":")
        return parse(NewGrant, {**self.reaches[typed["what"]][1], kind: name, "expires_at": typed["expires_at"]})


@page()
def sharing(visit: Visit) -> HttpResponse:
    given = GrantFilter(received=False, **visit.paging().model_dump())
    received = GrantFilter(received=True, **visit.paging("received").model_dump())
    return visit.show(
        "sharing/sharing",
        still=visit.request.GET.getlist("still"),
        given=list_grants(visit.actor, given, visit.now),
        received=list_grants(visit.actor, received, visit.now),
    )


@page("GET", "POST")
def share(visit: Visit, context_id: UUID) -> HttpResponse:
    view = get_context(visit.actor, context_id, visit.now)
    if view.context.owner_id != visit.actor.person_id:
        raise NotFound("context")
    staff = grantees(visit.actor)
    form = visit.form(ShareForm, view.context, staff)
    form.fields["expires_at"].initial = visit.now + DEFAULT_LIFE
    if form.is_valid():
        with explaining(form):
            create_grant(actor=visit.actor, new=form.grant(), now=visit.now)
            return visit.done("Shared. Activity will show each time they look.", "sharing")
    return visit.show("sharing/share", form=form, view=view, staff=staff)


@page("POST")
def unshare(visit: Visit, grant_id: UUID) -> HttpResponse:
    revoked = revoke_grant(actor=visit.actor, grant_id=grant_id, now=visit.now)
    holder = f"staff in {revoked.holder}" if isinstance(revoked.holder, Team) else revoked.holder
    if revoked.still_shared:
        messages.warning(visit.request, f"That share has ended, but {holder} can still read some or all of it.")
        return redirect(reverse("panel:sharing", query={"still": [str(grant.id) for grant in revoked.still_shared]}))
    return visit.done(f"No longer shared with {holder}.", "sharing")
