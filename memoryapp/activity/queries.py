"""Reading the activity log."""

from typing import Annotated
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import Field

from accounts.actor import Actor
from accounts.errors import Forbidden
from memoryapp.access.records import hidden_revisions, within_purposes
from memoryapp.activity.log import ActivityKind, Read
from memoryapp.common.paging import DatedFilter, Page, paginate, within_days
from memoryapp.common.sql import given_filters
from memoryapp.models import Event, Proposal, Record


class ActivityFilter(DatedFilter):
    action: Annotated[str, Field(max_length=32, description="Such as record.corrected.")] | None = None
    kind: ActivityKind | None = None
    subject: UUID | None = Field(None, description="Only rows that name this record, context or grant.")
    shared: bool = Field(False, description="The shared scope's log instead, for reviewers and admins.")


def own_activity(actor: Actor) -> QuerySet[Event]:
    return Event.objects.filter(within_purposes(actor), owner_id=actor.require_owner().id)


def shared_activity(actor: Actor) -> QuerySet[Event]:
    """Return the shared scope's log, less the rows that name a record which the actor may not read."""
    if not actor.is_reviewer:
        raise Forbidden("Only a reviewer or an admin can see the activity of shared memory.", field="shared")
    hidden = Record.objects.filter(head_id__in=hidden_revisions(actor)).values("id")
    names_hidden = Q(subject__in=hidden) | Q(subject__in=Proposal.objects.filter(record__in=hidden).values("id"))
    return Event.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id, owner=None).exclude(names_hidden)


def filter_activity(actor: Actor, filters: ActivityFilter) -> QuerySet[Event]:
    events = (shared_activity(actor) if filters.shared else own_activity(actor)).filter(
        given_filters(purpose=filters.purpose, action=filters.action, subject=filters.subject),
        within_days(filters, actor.zone),
    )
    if filters.kind:
        reads = Q(action__in=list(Read))
        events = events.filter(reads if filters.kind == "read" else ~reads)
    return events.select_related("person", "key", "holder", "holder_group")


def list_activity(actor: Actor, filters: ActivityFilter) -> Page[Event]:
    """List events newest first, which is the order of both indexes."""
    return paginate(filter_activity(actor, filters), filters)
