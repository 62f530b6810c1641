from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from typing_extensions import TypedDict

from memoryapp.api.idempotency import Fixed
from memoryapp.api.routing import Call, Listing, listing_of, reads_only, router, shaped
from memoryapp.conversations import queries
from memoryapp.conversations.capture import capture
from memoryapp.conversations.inputs import ConversationFilter, NewMessages, Remembering, Transcript
from memoryapp.conversations.mending import mend
from memoryapp.conversations.privacy import remember_again, set_remembering
from memoryapp.forgetting import api as forgetting
from memoryapp.forgetting.api import Receipt

route = router("conversations")


class MessageResult(TypedDict):
    """`outcome` is stored, redacted or skipped."""

    outcome: str
    reason: str | None
    record: UUID | None


class ChatRequest(TypedDict):
    """What the person asked of memory in the message at this index: not_remembered or forget.

    What they want forgotten is withheld already. Give them `url`, where they confirm the erasure that is proposed.
    """

    message: int
    action: str
    withheld: int
    proposal: UUID | None
    url: str | None


class Captured(TypedDict):
    results: list[MessageResult]
    requests: list[ChatRequest]
    job: UUID | None
    warnings: list[str]


class Conversation(TypedDict):
    """Only an imported chat has a `title`."""

    conversation: str
    title: str | None
    purpose: str
    turns: int
    last_at: datetime


class PrivateConversation(TypedDict):
    """Its name is not kept, only a digest: the `id`. `since` is null if that time was not recorded."""

    id: UUID
    purpose: str
    since: datetime | None


class Remembered(TypedDict):
    conversation: str
    purpose: str
    remember: bool
    receipt: Receipt | None


@route("POST", "/conversations/{conversation}/messages", 201)
def add_messages(call: Call, conversation: str, body: NewMessages) -> Captured:
    """Hand over a chat's new turns, or its whole transcript. What cannot be kept is skipped, with a reason."""
    captured = capture(actor=call.actor, conversation=conversation, new=body, now=call.now)
    results = [
        MessageResult(
            outcome=offer.outcome,
            reason=offer.skipped or ("secret_detected" if offer.redacted else None),
            record=offer.records[-1].id if offer.records else None,
        )
        for offer in captured.offers
    ]
    job = captured.job.id if captured.job else None
    indexes = {id(offer): index for index, offer in enumerate(captured.offers)}
    asked = [
        ChatRequest(
            message=indexes[id(obeyed.offer)],
            action=obeyed.action,
            withheld=obeyed.withheld,
            proposal=obeyed.proposal.id if obeyed.proposal else None,
            url=Fixed(settings.PUBLIC_URL + reverse("panel:proposal", args=[obeyed.proposal.id]))
            if obeyed.proposal
            else None,
        )
        for obeyed in captured.requests
    ]
    return {"results": results, "requests": asked, "job": job, "warnings": []}


class Mended(TypedDict):
    """The same messages in the same shapes. `changed` has the indexes of those that lost words."""

    messages: list[dict[str, Any]]
    changed: list[int]


@route("POST", "/transcripts/mend")
@reads_only
def mend_transcript(call: Call, body: Transcript) -> Mended:
    """Take what was corrected, cleared or erased out of messages that you kept, before a model is sent them again."""
    mended = mend(actor=call.actor, purpose=body.purpose, conversation=body.conversation, messages=body.messages)
    return {"messages": mended.messages, "changed": mended.changed}


@route("PUT", "/conversations/{conversation}")
def put_conversation(call: Call, conversation: str, body: Remembering) -> Remembered:
    """With `remember: false`, erase all that came from a conversation and refuse more."""
    receipt = set_remembering(actor=call.actor, conversation=conversation, change=body, now=call.now)
    shown = forgetting.receipt(receipt) if receipt else None
    return {"conversation": conversation, "purpose": body.purpose, "remember": body.remember, "receipt": shown}


@route("GET", "/conversations")
def list_conversations(call: Call, query: ConversationFilter) -> Listing[Conversation]:
    """The person's conversations. Read one with GET /records?conversation=…&kind=message."""
    page = queries.list_conversations(call.actor, query, call.now)
    return listing_of(
        call,
        page,
        lambda chat: shaped(
            Conversation, chat, conversation=chat.name, title=chat.last.chat_title, last_at=chat.last.said_at
        ),
    )


@route("GET", "/private-conversations")
def list_private_conversations(call: Call, query: ConversationFilter) -> Listing[PrivateConversation]:
    """The conversations that the person asked not to have remembered."""
    page = queries.list_private(call.actor, query)
    return listing_of(
        call, page, lambda row: PrivateConversation(id=row.pk, purpose=row.scope.purpose, since=row.since)
    )


@route("DELETE", "/private-conversations/{id}", 204)
def remember_conversation_again(call: Call, id: UUID) -> None:
    """Remember a conversation from now on. What was erased stays erased."""
    remember_again(actor=call.actor, digest=id, now=call.now)
