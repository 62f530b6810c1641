"""Clearing, restoring and erasing. A page shows a preview, and a POST to it applies that very preview."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid
from accounts.inputs import parse
from memoryapp.access.records import readable
from memoryapp.changes import related_turns
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.apply_preview import apply_preview
from memoryapp.forgetting.inputs import NewPreview
from memoryapp.forgetting.pages.ticks import choices_sent, consequences, named_preview, tick_list
from memoryapp.forgetting.previews import Listed, make_preview
from memoryapp.forgetting.restore import cleared_with, restore_records, restore_scope
from memoryapp.forgetting.withheld import visible_withholdings
from memoryapp.home.menu import by_link, landing
from memoryapp.home.usage import list_usage
from memoryapp.models import Preview
from memoryapp.panel.fields import filled
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.records.cards import card_page, counted
from memoryapp.records.pages.selection import chosen
from memoryapp.scopes.locks import locked_purposes
from memoryapp.scopes.queries import own_scopes

ACTIONS = ("clear", "restore", "erase")


class DescriptionForm(forms.Form):
    about = forms.CharField(
        label=_("What should be forgotten?"),
        help_text=_("A person, a subject or a fact, such as “my ex” or “anything about my health”."),
        widget=forms.TextInput({"autocomplete": "off", "dir": "auto"}),
    )
    purpose = forms.ChoiceField(label=_("Where to look"), required=False)

    def __init__(self, actor: Actor, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        names = [(name, name) for name in sorted(own_scopes(actor).values_list("purpose", flat=True))]
        if isinstance(field := self.fields["purpose"], forms.ChoiceField):
            field.choices = [("", _("Everywhere")), *names] if actor.purposes is None else names


@page("GET", "POST")
def forgetting(visit: Visit) -> HttpResponse:
    """Offer the ways to forget. A description comes by POST, so that it is in no address, history or log."""
    form = visit.form(DescriptionForm, visit.actor)
    if form.is_valid():
        with explaining(form):
            action = "clear" if visit.request.POST.get("action") == "clear" else "erase"
            asked = parse(NewPreview, filled(form) | {"action": action, "everything": not form.cleaned_data["purpose"]})
            preview = make_preview(actor=visit.actor, request=asked, now=visit.now)
            return redirect(reverse(f"panel:{action}", query={"preview": str(preview.id)}))
    return visit.show("forgetting/forgetting", form=form, scopes=list_usage(visit.actor, visit.paging(), visit.now))


@page("POST")
def choose(visit: Visit) -> HttpResponse:
    """Redirect the list's form to the address of a preview."""
    form = visit.request.POST
    if (action := form.get("action")) not in ACTIONS:
        raise Invalid(gettext("Say whether to clear, restore or erase."))
    query = QueryDict(mutable=True)
    if form.get("all"):
        query.update(visit.request.GET)
        query.pop("cursor", None)
        query["all"] = "matching"
    else:
        query.setlist("records", form.getlist("records"))
    return redirect(f"{reverse(f'panel:{action}')}?{query.urlencode()}")


@page("GET", "POST")
def clear(visit: Visit) -> HttpResponse:
    return _preview_or_apply(visit, "clear")


@page("GET", "POST")
def erase(visit: Visit) -> HttpResponse:
    return _preview_or_apply(visit, "erase")


def _preview_or_apply(visit: Visit, action: str) -> HttpResponse:
    preview, sent = named_preview(visit, action), visit.request.method == "POST"
    if preview and preview.applied_at:
        return result_of(visit, preview)
    if not (preview and sent):
        return _show(visit, action, preview, moved=sent)
    if action == "erase" and not visit.request.POST.get("understood"):
        return _show(visit, action, preview, unticked=True)
    choices = choices_sent(visit, preview)
    try:
        applied = apply_preview(actor=visit.actor, preview_id=preview.id, choices=choices, now=visit.now)
    except Conflict as problem:
        if problem.code != "preview_outdated":
            raise
        return _show(visit, action, None, moved=True)
    return result_of(visit, applied.preview)


def result_of(visit: Visit, preview: Preview) -> HttpResponse:
    """Lead to the page that shows what an applied preview did."""
    if preview.receipt_id:
        return redirect("panel:receipt", preview.receipt_id)
    if preview.action == "erase":
        return visit.done(gettext("Nothing was ticked, so nothing was erased."), landing(visit.actor, "forgetting"))
    listed = Listed.model_validate(preview.listed)
    cleared = readable(visit.actor).filter(id__in=in_ids(listed.roots), status=Status.CLEARED)
    held = visible_withholdings(visit.actor).filter(created_at=preview.applied_at or visit.now).count()
    said = gettext("Cleared %(amount)s. You can restore what you clear.") % {"amount": counted(cleared, held)}
    if len(listed.roots) == 1 and cleared.exists() and not (listed.entire or listed.described):
        return visit.done(said, "memory", *listed.roots)
    if by_link(visit.actor):
        return visit.done(said, "home")
    return visit.done(said, "held_back") if held else visit.done(said, "memories", status="cleared")


def _show(visit: Visit, action: str, preview: Preview | None, **notes: bool) -> HttpResponse:
    """Show a preview, or else make one of what the address names."""
    sources = action == "erase" and visit.request.GET.get("sources") == "true"
    context: dict[str, Any] = {"action": action, "sources": sources, **notes}
    if "preview" not in visit.request.GET:
        choice = context["choice"] = chosen(visit)
        if action == "clear":
            choice = replace(choice, records=choice.records.exclude(status=Status.CLEARED))
        if preview is None and (choice.ids or (choice.entire_scopes and action == "erase")):
            asked = parse(NewPreview, choice.target() | {"action": action, "sources": sources})
            preview = make_preview(actor=visit.actor, request=asked, now=visit.now)
    elif preview is None:
        messages.error(visit.request, gettext("Nothing was done, because that list is out of date. Please look again."))
        return redirect(f"panel:{landing(visit.actor, 'forgetting')}")
    if preview:
        ticks = tick_list(visit, preview)
        named = ticks.view.reach.records(ticks.view.listed.roots)
        context |= consequences(visit, ticks.view) | {
            "ticks": ticks,
            "described": ticks.view.listed.described,
            "named": card_page(visit, named, "cursor"),
            "amount": counted(named),
            "shared": named.filter(owner=None).exists(),
            "has_sources": not ticks.view.listed.entire and bool(related_turns.sources(ticks.view.listed.roots)),
        }
    return visit.show("forgetting/forget", **context)


@page("GET", "POST")
def restore(visit: Visit) -> HttpResponse:
    """Restore the chosen memories or, for a purpose, what clearing that purpose took."""
    actor, now, choice = visit.actor, visit.now, chosen(visit)
    cleared = choice.records.filter(status=Status.CLEARED)
    records = cleared_with(cleared) if choice.entire_scopes else cleared
    named, amount, sent = card_page(visit, records, "cursor"), counted(records), visit.request.method == "POST"
    back = landing(actor, "memories")
    if sent and not named.count:
        return visit.done(gettext("Restored."), back)
    ids = replace(choice, records=records).ids
    if not visit.seen.still("restoring", ids) or visit.request.POST.get("count") != str(len(ids)):
        apart = cleared.count() - named.count
        return visit.show("forgetting/restore", choice=choice, named=named, amount=amount, apart=apart, moved=sent)
    if choice.entire_scopes:
        purposes = sorted(set(records.values_list("purpose", flat=True)))
        # One transaction, so that a refusal in a later purpose leaves the earlier ones as they were.
        with locked_purposes(actor, dict.fromkeys(purposes, False)):
            for purpose in purposes:
                restore_scope(actor=actor, purpose=purpose, now=now)
    else:
        restore_records(actor=actor, ids=ids, now=now)
    return visit.done(gettext("Restored %(amount)s.") % {"amount": amount}, back)
