"""Conversations: the list, one as a chat, its summary, and whether it is remembered."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect

from accounts.errors import NotFound
from accounts.inputs import Input, Name, Slug, parse
from memoryapp.access.browsing import browsable
from memoryapp.access.contexts import own_contexts
from memoryapp.common.choices import Kind
from memoryapp.common.paging import paginate
from memoryapp.conversations.inputs import ConversationFilter, Remembering
from memoryapp.conversations.pages.turns import turns
from memoryapp.conversations.privacy import set_remembering
from memoryapp.conversations.queries import list_conversations
from memoryapp.models import Record
from memoryapp.panel.filters import Filters
from memoryapp.panel.page import Visit, page
from memoryapp.records.cards import SHORT_LIST, cards
from memoryapp.records.inputs import RecordFilter
from memoryapp.records.queries import list_records
from memoryapp.scopes.guards import is_private
from memoryapp.scopes.queries import find_scopes
from memoryapp.summaries.jobs import NewSummary, request_summary


class Address(Input):
    """It goes in the query, since a conversation's name may be anything, and a browser rewrites a path of dots."""

    purpose: Slug
    conversation: Name


@dataclass(frozen=True)
class Chat:
    purpose: str
    name: str
    private: bool
    records: QuerySet[Record]

    @property
    def address(self) -> dict[str, str]:
        return {"purpose": self.purpose, "conversation": self.name}

    @property
    def query(self) -> str:
        return urlencode(self.address)


def _chat(visit: Visit) -> Chat:
    """The person's own conversation, if anything is left of it: a record, an answer's context or its privacy."""
    actor = visit.actor
    asked = parse(Address, {name: visit.request.GET.get(name) for name in Address.model_fields})
    scope = find_scopes(actor.tenant_id, actor.person, actor.purpose(asked.purpose)).own
    named = Q(purpose=asked.purpose, conversation=asked.conversation, owner_id=actor.person_id)
    records = browsable(actor, visit.now, named)
    private = is_private(scope, asked.conversation)
    if not (private or records.exists() or own_contexts(actor).filter(named).exists()):
        raise NotFound("conversation")
    return Chat(asked.purpose, asked.conversation, private, records)


@page()
def conversations(visit: Visit) -> HttpResponse:
    filters = Filters(visit)
    found = filters.find(ConversationFilter, lambda wanted: list_conversations(visit.actor, wanted, visit.now))
    return visit.show("conversations/conversations", filters=filters, found=found)


@page()
def conversation(visit: Visit) -> HttpResponse:
    chat = _chat(visit)
    wanted = parse(RecordFilter, chat.address | visit.paging().model_dump() | {"kind": Kind.MESSAGE})
    latest = list_records(visit.actor, wanted, visit.now)
    parts = paginate(chat.records.filter(kind=Kind.SUMMARY), visit.paging("parts", SHORT_LIST), ("position",))
    return visit.show(
        "conversations/conversation",
        chat=chat,
        turns=latest.map(lambda newest_first: turns(visit, newest_first[::-1])),
        parts=parts.map(lambda records: cards(visit, records)),
    )


@page("POST")
def summarise(visit: Visit) -> HttpResponse:
    job = request_summary(actor=visit.actor, new=parse(NewSummary, _chat(visit).address), now=visit.now)
    return redirect("panel:job", job.id)


@page("GET", "POST")
def forget(visit: Visit) -> HttpResponse:
    chat, sent = _chat(visit), visit.request.method == "POST"
    if not visit.request.POST.get("understood"):
        said = chat.records.filter(kind=Kind.MESSAGE).count()
        return visit.show("conversations/conversation_forget", chat=chat, said=said, unticked=sent)
    change = Remembering(purpose=chat.purpose, remember=False)
    if receipt := set_remembering(actor=visit.actor, conversation=chat.name, change=change, now=visit.now):
        return redirect("panel:receipt", receipt.id)
    return visit.done("This conversation will not be remembered.", "conversation", **chat.address)


@page("POST")
def remember(visit: Visit) -> HttpResponse:
    chat = _chat(visit)
    change = Remembering(purpose=chat.purpose, remember=True)
    set_remembering(actor=visit.actor, conversation=chat.name, change=change, now=visit.now)
    return visit.done("New messages in that conversation will be remembered.", "conversations")
