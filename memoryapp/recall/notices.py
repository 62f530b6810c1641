"""Answers that rested on something since changed."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.locks import writing
from memoryapp.access.contexts import own_contexts
from memoryapp.access.freshness import freshness_of
from memoryapp.access.records import within_purposes
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters
from memoryapp.models import Context
from memoryapp.recall.inputs import NoticeFilter


@dataclass(frozen=True)
class Notice:
    """An answer that rested on something since changed. It shares its context's id."""

    context: Context
    changed: list[UUID]


def notices(actor: Actor) -> QuerySet[Context]:
    """A person's own, or the tenant's for an application that names nobody. Only that hears of shared changes."""
    if actor.via == "app" and actor.person is None:
        return Context.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id, outdated_at__isnull=False)
    actor.require_owner()
    return own_contexts(actor).filter(owner_told_at__isnull=False)


def list_notices(actor: Actor, filters: NoticeFilter, now: datetime) -> Page[Notice]:
    def with_changes(contexts: list[Context]) -> list[Notice]:
        freshness = freshness_of(contexts, now)
        return [Notice(context, freshness[context.id].changed) for context in contexts]

    found = notices(actor).filter(given_filters(**filters.model_dump(include={"purpose", "conversation", "dismissed"})))
    return paginate(found.select_related("owner"), filters, ("-outdated_at", "-id")).map(with_changes)


def dismiss_notice(*, actor: Actor, notice_id: UUID) -> None:
    actor.require_owner()
    with writing():
        if not notices(actor).filter(id=notice_id).update(dismissed=True):
            raise NotFound("notice")
