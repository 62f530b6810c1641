"""Conversations: the list, one as a chat with what was drawn from each turn, and whether it is remembered."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode
from uuid import UUID, uuid4

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext

from accounts.errors import NotFound
from accounts.inputs import Input, Name, Slug, parse
from memoryapp.access.browsing import browsable
from memoryapp.access.contexts import own_contexts
from memoryapp.access.freshness import Freshness, freshness_of
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.changes.plan import Cause, Reach
from memoryapp.common.choices import Change, Kind
from memoryapp.common.paging import paginate
from memoryapp.common.sql import in_ids
from memoryapp.conversations.inputs import ConversationFilter, Remembering
from memoryapp.conversations.privacy import remember_again, removal_of, set_remembering
from memoryapp.conversations.queries import list_conversations, list_private, memories_drawn_from
from memoryapp.extraction.catch_up import unread_counts
from memoryapp.extraction.failures import NamedConversation, failures, read_again
from memoryapp.forgetting.pages.places import MarkedText, Place, marked_texts
from memoryapp.models import Record, Revision
from memoryapp.panel.fields import Filters
from memoryapp.panel.page import Visit, page
from memoryapp.records.cards import SHORT_LIST, Card, card_page, cards
from memoryapp.records.inputs import RecordFilter
from memoryapp.records.pages.correction import may_correct
from memoryapp.records.queries import list_records
from memoryapp.records.turns import ONLY_CALLS, Call, named_arguments, tool_calls
from memoryapp.scopes.guards import is_private
from memoryapp.scopes.queries import find_scopes
from memoryapp.summaries.jobs import NewSummary, request_summary


class Address(Input):
    """A conversation's address. It goes in the query string, since a browser would rewrite a name such as `..`."""

    purpose: Slug
    conversation: Name


@dataclass(frozen=True)
class Chat:
    purpose: str
    name: str
    private: bool
    records: QuerySet[Record]

    @property
    def title(self) -> str:
        first = self.records.filter(kind=Kind.MESSAGE).order_by("position").first()
        return (first and first.current.chat_title) or self.name

    @property
    def address(self) -> dict[str, str]:
        return {"purpose": self.purpose, "conversation": self.name}

    @property
    def query(self) -> str:
        return urlencode(self.address)


def _chat(visit: Visit) -> Chat:
    """Find the person's conversation, if it still has a record or a context, or is marked private."""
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
    private = filters.find(
        ConversationFilter,
        lambda wanted: list_private(visit.actor, wanted.model_copy(update=vars(visit.paging("private")))),
    )
    unread = unread_counts(visit.actor).items()
    return visit.show("conversations/conversations", unread=unread, filters=filters, found=found, private=private)


@page()
def conversation(visit: Visit) -> HttpResponse:
    chat = _chat(visit)
    wanted = parse(RecordFilter, chat.address | visit.paging().model_dump() | {"kind": Kind.MESSAGE})
    latest = list_records(visit.actor, wanted, visit.now)
    parts = paginate(chat.records.filter(kind=Kind.SUMMARY), visit.paging("parts", SHORT_LIST), ("position",))
    failed = failures(visit.actor, parse(NamedConversation, chat.address))
    return visit.show(
        "conversations/conversation",
        chat=chat,
        failed=sum(len(failure.turns) for failure in failed),
        turns=latest.map(lambda newest_first: _turn_rows(visit, newest_first[::-1])),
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
        return visit.show("conversations/conversation_forget", chat=chat, unticked=sent, **_going(visit, chat))
    change = Remembering(purpose=chat.purpose, remember=False)
    if receipt := set_remembering(actor=visit.actor, conversation=chat.name, change=change, now=visit.now):
        return redirect("panel:receipt", receipt.id)
    return visit.done(gettext("This conversation will not be remembered."), "conversation", **chat.address)


def _going(visit: Visit, chat: Chat) -> dict[str, Any]:
    """List what not remembering the conversation would erase, from the plan that the erasure itself makes."""
    scope = find_scopes(visit.actor.tenant_id, visit.actor.person, chat.purpose).own
    if scope is None:
        return {"said": 0}
    plan = removal_of(scope, chat.name).plan(Cause.ERASED)
    reach, its_own = Reach(visit.actor, plan), Q(kind=Kind.MESSAGE, conversation=chat.name)
    cut = {row.id: row for row in reach.records({match.record for match in plan.destroyed}).filter(recipe=None)}
    note_all_shown(Read.RECORDS, cut.values())
    return {
        "said": reach.removed.filter(its_own).count(),
        "built": card_page(visit, reach.removed.exclude(kind=Kind.MESSAGE), "built"),
        "turns": card_page(visit, reach.removed.filter(kind=Kind.MESSAGE).exclude(its_own), "turns"),
        "cut": [
            Place(uuid4(), cut[match.record], match.start, match.end)
            for match in plan.matches
            if match.record in cut and match in plan.destroyed
        ],
    }


@page("POST")
def remember(visit: Visit) -> HttpResponse:
    chat = _chat(visit)
    change = Remembering(purpose=chat.purpose, remember=True)
    set_remembering(actor=visit.actor, conversation=chat.name, change=change, now=visit.now)
    return visit.done(gettext("New messages in that conversation will be remembered."), "conversations")


@page("POST")
def remember_unnamed(visit: Visit, digest: UUID) -> HttpResponse:
    remember_again(actor=visit.actor, digest=digest, now=visit.now)
    return visit.done(gettext("New messages in that conversation will be remembered."), "conversations")


@page("POST")
def retry(visit: Visit) -> HttpResponse:
    chat = _chat(visit)
    read_again(actor=visit.actor, named=parse(NamedConversation, chat.address), now=visit.now)
    return visit.done(gettext("Those messages will be read again."), "conversation", **chat.address)


@dataclass(frozen=True)
class ToolCall:
    name: str
    details: list[tuple[str, str]]


@dataclass(frozen=True)
class DrawnMemory:
    card: Card
    may_correct: bool


@dataclass(frozen=True)
class TurnRow:
    card: Card
    calls: list[ToolCall]
    remembered: list[DrawnMemory]
    freshness: Freshness | None
    marked: MarkedText
    # Each wording that it has had, oldest first, if it was ever corrected.
    wordings: list[Revision]

    @property
    def text(self) -> str:
        return "" if self.calls and self.card.head.text == ONLY_CALLS else self.card.head.text


def _turn_rows(visit: Visit, records: Sequence[Record]) -> list[TurnRow]:
    """Present turns that the actor may read, in a fixed number of queries."""
    remembered = _remembered_from(visit, records)
    given = own_contexts(visit.actor).filter(
        id__in=in_ids(record.context_id for record in records if record.context_id)
    )
    freshness: Mapping[Any, Freshness] = freshness_of(list(given), visit.now)
    marked, wordings = marked_texts(visit, records), _wordings(records)
    return [
        TurnRow(
            card,
            _calls(card),
            remembered[card.record.id],
            freshness.get(card.record.context_id),
            marked[card.record.id],
            wordings.get(card.record.id, []),
        )
        for card in cards(visit, records)
    ]


def _wordings(records: Sequence[Record]) -> dict[UUID, list[Revision]]:
    """Map each corrected turn to its first version, and to each later one that changed its words."""
    revised = in_ids(record.id for record in records if record.version > 1)
    found: dict[UUID, list[Revision]] = defaultdict(list)
    for revision in Revision.objects.filter(record_id__in=revised, version__isnull=False).order_by("version"):
        theirs = found[revision.record_id]
        if not theirs or (revision.change != Change.RESTORED and revision.text != theirs[-1].text):
            theirs.append(revision)
    return {record_id: theirs for record_id, theirs in found.items() if len(theirs) > 1}


def _remembered_from(visit: Visit, records: Sequence[Record]) -> dict[UUID, list[DrawnMemory]]:
    """Map each turn to the memories that any version drew from it, as they read now."""
    sources = memories_drawn_from(record.id for record in records)
    drawn = browsable(visit.actor, visit.now, Q(id__in=in_ids(sources))).order_by("position")
    found = defaultdict(list)
    for card in cards(visit, list(drawn)):
        for turn_id in sources[card.record.id]:
            found[turn_id].append(DrawnMemory(card, may_correct(visit.actor, card.record)))
    return found


def _calls(card: Card) -> list[ToolCall]:
    return [ToolCall(_spaced(call["name"] or "unnamed"), _details(call)) for call in tool_calls(card.head.value)]


def _details(call: Call) -> list[tuple[str, str]]:
    if (arguments := named_arguments(call)) is None:
        return [("with", call["arguments"])] if call["arguments"] else []
    return [(_spaced(name), _plain(value)) for name, value in arguments.items()]


def _spaced(name: object) -> str:
    return str(name).replace("_", " ")


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return gettext("yes") if value else gettext("no")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
