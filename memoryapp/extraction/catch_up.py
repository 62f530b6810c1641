"""Drawing memories from older turns: when the person has seen a preview, or an admin sends them to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import Field

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid
from accounts.inputs import Input, Slug
from memoryapp.access.records import within_purposes
from memoryapp.activity import log as activity
from memoryapp.common import limits
from memoryapp.common.choices import OPEN_JOBS, Kind, Origin, Status
from memoryapp.common.paging import Page, Paging, paginate
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.extraction import turns
from memoryapp.extraction.found import MODEL, OFF, OWN_WORDS, FoundFact
from memoryapp.extraction.turns import TurnReader
from memoryapp.jobs import queue as jobs
from memoryapp.llm import providers
from memoryapp.models import Job, Record, Scope
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked, locked_scope
from memoryapp.scopes.queries import get_scope, own_scopes, visible_purposes

TURNS_A_JOB = 100
Turns = Annotated[list[UUID], Field(max_length=limits.PAGE)]


class CatchUp(Input):
    turns: Turns = Field([], description="The previewed turns to draw memories from.")
    declined: Turns = Field([], description="Those to draw none from. They are not offered again.")


class ModelCatchUp(Input):
    purpose: Slug | None = Field(None, description="By default, every purpose.")


@dataclass(frozen=True)
class Offered:
    turn: Record
    facts: list[FoundFact]


@dataclass(frozen=True)
class Sent:
    turns: int
    jobs: int


def unread_counts(actor: Actor) -> dict[str, int]:
    """Count, by purpose, the person's turns that can be offered."""
    counted = {scope.purpose: _waiting(scope, Q(extraction=None)).count() for scope in own_scopes(actor)}
    return {purpose: count for purpose, count in sorted(counted.items()) if count}


def preview(actor: Actor, purpose: str, paging: Paging, now: datetime) -> Page[Offered]:
    """Show what would be remembered from each unread turn, oldest first. Nothing is saved, or sent to a model."""
    scope, reader = get_scope(actor, purpose).scope, TurnReader(actor)

    def offered(turn: Record) -> Offered:
        facts = reader.read(turn, now).facts
        return Offered(turn, [fact for fact in facts if not turns.refusal(fact, turn, scope.settings.excluded_topics)])

    page = paginate(_waiting(scope, Q(extraction=None)).select_related("head"), paging, ("position",))
    activity.note_all_shown(activity.Read.RECORDS, page.items)
    return page.map(lambda rows: [offered(turn) for turn in rows])


def accept(*, actor: Actor, purpose: str, choice: CatchUp, now: datetime) -> Job | None:
    """Queue the chosen turns. Any that is no longer on offer is passed over."""
    get_scope(actor, purpose)
    if not (choice.turns or choice.declined):
        raise Invalid("turns: Name the turns to draw memories from, or those that are declined.", field="turns")
    with locked(actor, purpose) as pair:
        scope = pair.scope(shared=False)
        unread = _waiting(scope, Q(extraction=None))
        if choice.turns:
            refuse_if_capture_paused(pair)
        unread.filter(id__in=in_ids(choice.declined)).update(extraction=OFF)
        chosen = list(unread.filter(id__in=in_ids(choice.turns)).order_by("position"))
        return jobs.enqueue_extraction(scope, chosen, now, reader=OWN_WORDS) if chosen else None


def request_model_catch_up(*, actor: Actor, request: ModelCatchUp, now: datetime) -> Sent:
    """With no purpose named, this reaches private purposes too. It shows none of their names."""
    actor.require_admin()
    scopes = Scope.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id)
    if request.purpose:
        scopes = scopes.filter(settings__in=visible_purposes(actor))
    return send_to_model(actor, scopes, request.purpose, now)


def send_to_model(actor: Actor, scopes: QuerySet[Scope], purpose: str | None, now: datetime) -> Sent:
    """Queue the turns that no model has read, except where capture is paused."""
    if providers.default_model() is None:
        raise Conflict("No language model is configured. Set WELLKEPT_LLM_PROVIDER first.", code="no_model")
    if purpose and not scopes.filter(purpose=purpose).exists():
        raise Invalid(f"purpose: There is no purpose called {purpose}.", field="purpose")
    sizes: list[int] = []
    for scope in scopes.filter(given_filters(purpose=purpose), owner__is_active=True).select_related("owner"):
        with locked_scope(scope) as pair:
            unread = _waiting(scope, Q(extraction=None) | Q(extraction=OWN_WORDS)).only("position").order_by("position")
            if sent := [] if pair.capture_paused else list(unread):
                activity.log(actor, "turns.sent", scope, now, count=len(sent))
            for batch in _batches(sent):
                jobs.enqueue_extraction(pair.scope(shared=False), batch, now, reader=MODEL)
                sizes.append(len(batch))
    return Sent(sum(sizes), len(sizes))


def _batches(records: Sequence[Record]) -> list[Sequence[Record]]:
    return [records[at : at + TURNS_A_JOB] for at in range(0, len(records), TURNS_A_JOB)]


def _waiting(scope: Scope, unread: Q) -> QuerySet[Record]:
    """Return the person's turns in this state that no job is about to read."""
    open_jobs = Job.objects.filter(scope_id=scope.id, kind="extract", status__in=OPEN_JOBS)
    queued = {UUID(turn) for args in open_jobs.values_list("args", flat=True) for turn in args.get("turns", ())}
    said = Record.objects.filter(unread, scope_id=scope.id, kind=Kind.MESSAGE, head__origin=Origin.PERSON)
    return said.filter(status=Status.ACTIVE, withheld=False, blanked=False).exclude(id__in=in_ids(queued))
