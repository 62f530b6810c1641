from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.access.freshness import Freshness, freshness_of
from memoryapp.api.routing import Call, Listing, handle_of, listing, listing_of, router, shaped
from memoryapp.recall import notices, queries, recall
from memoryapp.recall import shapes as show
from memoryapp.recall.inputs import ContextFilter, NewContext, NoticeFilter
from memoryapp.recall.shapes import Context

route = router("contexts")


class Notice(TypedDict):
    """An answer that rested on something since changed."""

    id: UUID
    context: UUID
    person: str | None
    purpose: str
    conversation: str | None
    changed: list[UUID]
    cause: str | None
    dismissed: bool
    created_at: datetime | None


class Dismissed(TypedDict):
    dismissed: int


def _notice(context: models.Context, freshness: Freshness) -> Notice:
    outdated = {"changed": freshness.changed, "cause": context.outdated_by, "created_at": context.outdated_at}
    return shaped(Notice, context, context=context.id, person=handle_of(context.owner), **outdated)


@route("POST", "/contexts", 201)
def create_context(call: Call, body: NewContext) -> Context:
    """Recall: get what a model should be given, and keep the manifest of it."""
    return show.context(recall.recall(actor=call.actor, request=body, now=call.now))


@route("GET", "/contexts")
def list_contexts(call: Call, query: ContextFilter) -> Listing[Context]:
    """A person's contexts or, for staff, the tenant's with only the words that were granted to them."""
    return listing(call, queries.list_contexts(call.actor, query, call.now).map(show.contexts))


@route("GET", "/contexts/{id}")
def get_context(call: Call, id: UUID) -> Context:
    """A context as it was, with `current` and `changed` as they are now."""
    return show.context(queries.get_context(call.actor, id, call.now))


@route("GET", "/notices")
def list_notices(call: Call, query: NoticeFilter) -> Listing[Notice]:
    """Answers that rested on something since changed: a person's own, or the tenant's for an app key alone."""
    page = notices.list_notices(call.actor, query)
    freshness = freshness_of(page.items, call.now)
    return listing_of(call, page, lambda context: _notice(context, freshness[context.id]))


@route("POST", "/notices/{id}/dismiss", 204)
def dismiss_notice(call: Call, id: UUID) -> None:
    """Mark one of the person's notices as seen."""
    notices.dismiss_notice(actor=call.actor, notice_id=id)


@route("POST", "/notices/dismiss")
def dismiss_notices(call: Call, body: notices.Dismissal) -> Dismissed:
    """Mark all of the person's notices as seen."""
    return {"dismissed": notices.dismiss_notices(actor=call.actor, dismissal=body)}
