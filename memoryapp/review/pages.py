"""The review queue, and what assistants saved without it."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from accounts.errors import Invalid, NotFound, Problem
from accounts.inputs import parse
from memoryapp.common.choices import ProposalAction
from memoryapp.forgetting.inputs import NewPreview
from memoryapp.forgetting.pages.forget import result_of
from memoryapp.forgetting.pages.ticks import TickList, choices_sent, consequences, named_preview, tick_list
from memoryapp.forgetting.previews import make_preview, show_preview
from memoryapp.home.menu import landing
from memoryapp.panel import wording
from memoryapp.panel.fields import Filters, Lines, Prose, any_of, changed
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.records.cards import card_page
from memoryapp.records.inputs import RecordFilter
from memoryapp.records.queries import filter_records, parents_of
from memoryapp.review.decide import approve, approve_all, blaming, reject_all
from memoryapp.review.inputs import Approval, Decisions, ProposalFilter
from memoryapp.review.queries import ProposalView, visible_proposals
from memoryapp.review.reading import open_proposal, open_proposals


class ProposalFilters(Filters):
    status = any_of(
        _("Status"), [*wording.choices("proposal", "approved", "rejected", "outdated"), ("all", _("All"))], _("Waiting")
    )
    action = any_of(_("Change"), wording.choices("action"))
    shared = any_of(_("Where"), [("false", _("Personal")), ("true", _("Shared"))])
    flagged = any_of(_("Warnings"), [("true", _("With")), ("false", _("Without"))])


class EditForm(forms.Form):
    text = Prose(label=_("What it should say"))
    qualifications = Lines(label=_("Caveats"), help_text=_("One per line, such as “not confirmed yet”."))
    reason = forms.CharField(label=_("Why you changed it"), required=False, help_text=_("Kept in its history."))


class ErasureForm(forms.Form):
    understood = forms.BooleanField(label=_("I understand that this cannot be undone"))


@page()
def review(visit: Visit) -> HttpResponse:
    filters = ProposalFilters(visit)
    found = filters.find(
        ProposalFilter, lambda wanted: open_proposals(actor=visit.actor, filters=wanted, now=visit.now)
    )
    # One with ticks of its own is decided on its own, so that no tick is overlooked.
    waiting = [view.proposal for view in found.items if view.can_reject and not view.proposal.preview_id]
    erasures = any(proposal.action == ProposalAction.ERASE for proposal in waiting)
    return visit.show(
        "review/review",
        filters=filters,
        found=found,
        rows=[(view, _ticks(visit, view)) for view in found.items],
        waiting=waiting,
        erasures=erasures,
    )


def _ticks(visit: Visit, view: ProposalView) -> TickList | None:
    preview = view.proposal.preview
    return tick_list(visit, preview) if preview and view.can_reject and not view.of_someone_else else None


@page("POST")
def decide(visit: Visit) -> HttpResponse:
    """Approve or reject one, those ticked, or all that the page showed."""
    form = visit.request.POST
    if not (named := form.getlist("shown" if form.get("all") else "proposals")):
        raise Invalid(gettext("Tick some suggestions first."))
    ids = parse(Decisions, {"proposals": named}).proposals
    try:
        outcome = _decide(visit, ids)
    except Problem as problem:
        if "proposal" not in problem.extra or not visible_proposals(visit.actor).filter(id__in=ids).exists():
            raise
        return _name_culprit(visit, problem, ids)
    back = landing(visit.actor, "review") if "alone" in form else "review"
    return visit.done(outcome, back, **_filters(visit))


def _decide(visit: Visit, ids: list[UUID]) -> str:
    actor, now, form = visit.actor, visit.now, visit.request.POST
    if form.get("decision") == "reject":
        count = len(reject_all(actor=actor, ids=ids, now=now))
        return ngettext("Rejected %(count)s suggestion.", "Rejected %(count)s suggestions.", count) % {"count": count}
    if form.get("decision") != "approve":
        raise Invalid(gettext("Say whether to approve or reject."))
    erasure = visible_proposals(actor).filter(id__in=ids, action=ProposalAction.ERASE).first()
    if erasure and not form.get("understood"):
        with blaming(erasure.id):
            raise Invalid(
                gettext("This erases a memory. Tick the box to say you understand that this cannot be undone.")
            )
    count = len(approve_all(actor=actor, ids=ids, now=now))
    return ngettext("Approved %(count)s suggestion.", "Approved %(count)s suggestions.", count) % {"count": count}


def _name_culprit(visit: Visit, problem: Problem, ids: list[UUID]) -> HttpResponse:
    """Show the suggestion that stopped a decision, and offer to decide the others without it."""
    culprit, view = UUID(problem.extra["proposal"]), None
    with suppress(NotFound):
        view = open_proposal(actor=visit.actor, proposal_id=culprit, now=visit.now)
    others = [proposal_id for proposal_id in ids if proposal_id != culprit]
    response = visit.show("review/refused", view=view, why=wording.refusal(problem), others=others)
    response.status_code = problem.status
    return response


def _filters(visit: Visit) -> dict[str, str]:
    """Return the queue's filters, which each of its links and forms carries in its address."""
    return {name: visit.request.GET[name] for name in ProposalFilters(visit).changed_data}


@page("GET", "POST")
def proposal(visit: Visit, proposal_id: UUID) -> HttpResponse:
    actor, now = visit.actor, visit.now
    if (named := named_preview(visit, "erase")) and named.applied_at:
        return result_of(visit, named)
    view = open_proposal(actor=actor, proposal_id=proposal_id, now=now)
    erases = view.proposal.action == ProposalAction.ERASE
    words = {"text": view.new.text, "qualifications": view.new.qualifications} if view.new else {}
    form: forms.Form = visit.form(ErasureForm) if erases else visit.form(EditForm, initial=words)
    if form.is_valid():
        with explaining(form):
            approval = parse(Approval, {} if erases else changed(form))
            choices = choices_sent(visit, view.proposal.preview) if view.proposal.preview else None
            decided = approve(actor=actor, proposal_id=proposal_id, approval=approval, now=now, choices=choices)
            if decided.receipt and not view.of_someone_else:
                return visit.done(gettext("Approved."), "receipt", decided.receipt.id)
            return visit.done(gettext("Approved."), landing(actor, "review"), **_filters(visit))
    return visit.show("review/proposal", view=view, form=form, **_surroundings(visit, view))


def _surroundings(visit: Visit, view: ProposalView) -> dict[str, Any]:
    """List the record's parents or, for an erasure, what goes with it. Neither is shown for another's memory."""
    actor, now, record = visit.actor, visit.now, view.proposal.record
    if view.of_someone_else:
        return {}
    if view.proposal.action != ProposalAction.ERASE:
        return {"sources": card_page(visit, parents_of(actor, record, now), "cursor")}
    if ticks := _ticks(visit, view):
        return {"ticks": ticks, **consequences(visit, ticks.view)}
    if not view.can_approve:
        return {}
    asked = NewPreview(action="erase", records=[record.id])
    shown = show_preview(actor, make_preview(actor=actor, request=asked, now=now))
    return consequences(visit, shown)


@page()
def unasked(visit: Visit) -> HttpResponse:
    saved = filter_records(visit.actor, RecordFilter(unasked=True), visit.now)
    return visit.show("review/unasked", found=card_page(visit, saved, "cursor"))
