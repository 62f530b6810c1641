"""A person's memory as it was at an earlier time. It is for inspection, and gives no text for a prompt."""

from datetime import date, datetime, time
from typing import Annotated

from django.db.models import Exists, OuterRef, Q
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from accounts.actor import Actor
from accounts.inputs import Slug, Time
from memoryapp.access.records import UNREVIEWED, is_hidden, readable
from memoryapp.common.choices import Kind, ProposalAction, Status
from memoryapp.common.paging import Page, Paging, paginate
from memoryapp.common.sql import given_filters
from memoryapp.models import Proposal, Revision


def _moment_or_day(value: object, as_either: ValidatorFunctionWrapHandler) -> object:
    try:
        return as_either(value)
    except ValidationError:
        raise ValueError("Give a day, such as 2026-12-01, or a time with its offset") from None


class AsOf(Paging):
    at: Annotated[date | Time, Field(union_mode="left_to_right"), WrapValidator(_moment_or_day)] = Field(
        description="A moment, or a day: then its end, in the person's time zone."
    )
    purpose: Slug | None = None


def memory_as_of(actor: Actor, filters: AsOf) -> Page[Revision]:
    """List the version that each of the person's memories was in use at. What was erased since is not among them."""
    at = filters.at if isinstance(filters.at, datetime) else datetime.combine(filters.at, time.max, actor.zone)
    own = readable(actor).filter(given_filters(purpose=filters.purpose), owner_id=actor.require_owner().id)
    never_used = Q(status__in=UNREVIEWED) | Q(cleared_from__in=UNREVIEWED)
    out_of_use = Q(status__in=(Status.CLEARED, Status.STALE), updated_at__lte=at)
    records = own.exclude(kind=Kind.MESSAGE).exclude(never_used).exclude(out_of_use)
    versions = Revision.objects.filter(version__isnull=False, created_at__lte=at)
    newer = versions.filter(record=OuterRef("record"), version__gt=OuterRef("version"))
    approved_later = Proposal.objects.filter(record=OuterRef("record"), action=ProposalAction.CREATE, decided_at__gt=at)
    found = versions.filter(~Exists(newer), ~Exists(approved_later), record__in=records.values("id"))
    found = (
        found.exclude(valid_from__gt=at).exclude(expires_at__lte=at).exclude(is_hidden(actor, "id", "record__purpose"))
    )
    return paginate(found.select_related("record"), filters)
