"""Try it: a chat that shows, beside each turn, what was recalled for it and what was remembered from it."""

from dataclasses import dataclass
from uuid import UUID, uuid4

from django import forms
from django.conf import settings
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.errors import NotFound
from accounts.inputs import KeyChange, parse
from accounts.keys import allow_proxy
from accounts.models import Key, KeyKind
from memoryapp.access.browsing import browsable
from memoryapp.access.contexts import own_contexts
from memoryapp.common import limits
from memoryapp.common.choices import OPEN_JOBS, Kind
from memoryapp.common.paging import paginate
from memoryapp.common.sql import in_ids
from memoryapp.conversations.queries import memories_drawn_from
from memoryapp.models import Dependency, Job, ProxiedTurn, Scope
from memoryapp.panel.fields import Prose, Purpose
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.proxy import trying
from memoryapp.recall.queries import ContextView, describe
from memoryapp.records.cards import Card, cards
from memoryapp.scopes.guards import conversation_digest
from memoryapp.scopes.queries import own_scopes


class SayForm(forms.Form):
    text = Prose(label="Say something", rows=2, max_length=limits.TEXT_CHARS)
    purpose = Purpose(help_text="What you say is remembered for this purpose, as it would be in any chat.")


@dataclass(frozen=True)
class Step:
    """One turn of the person's. It has no card if it was not kept."""

    said: Card | None
    replies: list[Card]
    recalled: ContextView | None
    remembered: list[Card]
    # Something was remembered from it that has since been corrected.
    overtaken: bool


@page("GET", "POST")
def try_it(visit: Visit) -> HttpResponse:
    actor, asked = visit.actor, visit.request.GET
    if not actor.in_person:
        return redirect("panel:home")
    chat, purpose = _chat_id(asked.get("chat")), asked.get("purpose") or "assistant"
    form, tried = visit.form(SayForm, initial={"purpose": purpose}), trying.Tried()
    if form.is_valid():
        with explaining(form):
            purpose, text = form.cleaned_data["purpose"], form.cleaned_data["text"]
            tried = trying.say(actor=actor, purpose=purpose, conversation=f"try-{chat}", text=text, now=visit.now)
            if tried == trying.Tried():
                return redirect(reverse("panel:try", query={"purpose": purpose, "chat": chat}, fragment="id_text"))
            form = SayForm(initial={"purpose": purpose})
    scope = own_scopes(actor).filter(purpose=purpose.replace("\0", "")).first()
    turns = ProxiedTurn.objects.filter(conversation__in=[conversation_digest(scope, f"try-{chat}")] if scope else [])
    steps = paginate(turns, visit.paging()).map(lambda newest_first: _steps(visit, scope, newest_first[::-1]))
    if steps.count:
        form.fields["purpose"].widget = forms.HiddenInput()
    return visit.show(
        "proxy/try",
        form=form,
        steps=steps,
        tried=tried,
        purpose=purpose,
        here=reverse("panel:try", query={"purpose": purpose, "chat": chat}),
        has_model=trying.model_server() is not None,
        working=bool(steps.count)
        and Job.objects.filter(scope=scope, kind="extract", status__in=OPEN_JOBS, put_off=False).exists(),
    )


def _chat_id(given: str | None) -> str:
    try:
        return str(UUID(given) if given else uuid4())
    except ValueError:
        raise NotFound("chat") from None


def _steps(visit: Visit, scope: Scope | None, turns: list[ProxiedTurn]) -> list[Step]:
    said, contexts = (
        {turn.record_id for turn in turns if turn.record_id},
        {turn.context_id for turn in turns if turn.context_id},
    )
    drawn = memories_drawn_from(said)
    wanted = Q(id__in=in_ids({*said, *drawn})) | Q(context_id__in=in_ids(contexts), kind=Kind.MESSAGE)
    shown = cards(visit, list(browsable(visit.actor, visit.now, wanted, Q(scope=scope)).order_by("position")))
    edges = Dependency.objects.filter(revision__head_of__in=in_ids(drawn))
    standing = set(edges.values_list("record_id", "parent_id"))
    stored = own_contexts(visit.actor).filter(id__in=in_ids(contexts)).select_related("owner")
    views = {view.context.id: view for view in describe(visit.actor, list(stored), visit.now)}
    return [
        Step(
            said=next((card for card in shown if card.record.id == turn.record_id), None),
            replies=[card for card in shown if turn.context_id and card.record.context_id == turn.context_id],
            recalled=views.get(turn.context_id) if turn.context_id else None,
            remembered=[card for card in shown if (card.record.id, turn.record_id) in standing],
            overtaken=any(
                turn.record_id in theirs and (memory, turn.record_id) not in standing
                for memory, theirs in drawn.items()
            ),
        )
        for turn in turns
    ]


@page("POST", admin=True)
def allow(visit: Visit, key_id: UUID) -> HttpResponse:
    source = visit.request.POST.get("proxy") or None
    change = parse(KeyChange, {"proxy": source})
    allow_proxy(actor=visit.actor, key_id=key_id, source=change.proxy, now=visit.now)
    return visit.done(
        "The key may now use the chat proxy." if source else "The key can no longer use the chat proxy.", "proxy"
    )


@page(admin=True)
def proxy(visit: Visit) -> HttpResponse:
    """List every key that could be allowed. A person's own is known here only by its owner and its last characters."""
    visit.actor.require_all_purposes()
    keys = Key.objects.filter(tenant_id=visit.actor.tenant_id, kind__in=(KeyKind.APP, KeyKind.PERSON), revoked_at=None)
    found = paginate(keys.select_related("person"), visit.paging())
    return visit.show(
        "proxy/keys", found=found, address=f"{settings.PUBLIC_URL}/v1", has_model=trying.model_server() is not None
    )
