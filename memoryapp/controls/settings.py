"""The pauses, and the other settings of a person, a scope and a purpose."""

from datetime import datetime
from typing import Annotated, Literal

from django.db.models import F, QuerySet
from pydantic import Field, StrictBool, field_validator

from accounts.actor import Actor
from accounts.errors import Forbidden
from accounts.inputs import Email, Input, Zone
from accounts.locks import lock_person, writing
from accounts.models import Person
from accounts.people import set_own_email
from accounts.watching import watched
from memoryapp.activity import log as activity
from memoryapp.common.fields import AssistantWrites, Retention
from memoryapp.controls import periods
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import RetentionSet
from memoryapp.models import Import, ImportChunk, Job, Purpose, Scope
from memoryapp.scopes.locks import locked
from memoryapp.scopes.names import set_up
from memoryapp.scopes.queries import ScopeView, get_scope
from memoryapp.search.topics import TOPICS
from memoryapp.webhooks.outdated import announce_pause


class Pauses(Input):
    recall_paused: StrictBool | None = None
    capture_paused: StrictBool | None = None


class ScopeChange(Pauses):
    assistant_writes: AssistantWrites | None = Field(None, description="Null follows the purpose's setting.")


class MeChange(Pauses):
    timezone: Zone | None = None
    email: Email | None = None


class PurposeChange(Input):
    retention: Retention | None = Field(None, description="The periods that it leaves out stay as they are.")
    confirmation: Annotated[str, Field(strict=True, max_length=1000)] | None = Field(
        None, description="From a preview of these periods. Without it, periods that would erase something are refused."
    )
    assistant_writes: AssistantWrites | None = None
    review_by: Literal["owner", "reviewers"] | None = None
    keep_payloads: StrictBool | None = None
    excluded_topics: list[str] | None = Field(
        None, description=f"No memory is drawn from a chat on these. They are: {', '.join(TOPICS)}."
    )

    @field_validator("excluded_topics")
    @classmethod
    def _are_topics(cls, names: list[str] | None) -> list[str] | None:
        if names and not set(names) <= set(TOPICS):
            raise ValueError(f"Choose from these topics: {', '.join(TOPICS)}")
        return names and [topic for topic in TOPICS if topic in names]


CAPTURING_JOBS = ("summarise", "extract", "extend", "import")


def change_scope(*, actor: Actor, purpose: str, change: ScopeChange, now: datetime) -> ScopeView:
    actor.require_owner()
    with locked(actor, actor.purpose(purpose)) as pair:
        scope = pair.scope(shared=False)
        if change.assistant_writes == "supported" and pair.settings.assistant_writes == "review":
            raise Forbidden("This purpose has everything reviewed, which you cannot loosen.", field="assistant_writes")
        row = Scope.objects.filter(id=scope.id)
        ledger.note_named(scope, now)
        with watched(row, now):
            if "assistant_writes" in change.model_fields_set:
                row.update(assistant_writes=change.assistant_writes)
                activity.log(actor, "scope.changed", scope, now)
            row.update(**_switch(actor, scope, scope, row, change, now))
    return get_scope(actor, purpose)


def change_me(*, actor: Actor, change: MeChange, now: datetime) -> Person:
    """Set the person's time zone or email, or the pauses for all purposes."""
    actor.require_owner()
    if actor.purposes is not None and (change.recall_paused is not None or change.capture_paused is not None):
        detail = "This pauses every purpose, and this key or sign-in is limited to some. Pause each of those instead."
        raise Forbidden(detail, purposes=sorted(actor.purposes))
    with writing():
        if change.email:
            set_own_email(actor=actor, email=change.email, now=now)
        person = lock_person(actor)
        pauses = _switch(actor, person, activity.AllOf(person.id), Scope.objects.filter(owner=person), change, now)
        if any(pauses.values()):
            ledger.note_named(person, now)
        with watched(person, now):
            Person.objects.filter(id=person.id).update(timezone=change.timezone or person.timezone, **pauses)
        person.refresh_from_db()
    return person


def _switch(
    actor: Actor, was: Person | Scope, whose: activity.Whose, scopes: QuerySet[Scope], change: Pauses, now: datetime
) -> dict[str, bool]:
    """Do what follows from each pause that changes, and return the new value of both."""
    recall = was.recall_paused if change.recall_paused is None else change.recall_paused
    capture = was.capture_paused if change.capture_paused is None else change.capture_paused
    if recall != was.recall_paused:
        activity.log(actor, "recall.paused" if recall else "recall.resumed", whose, now)
        if recall:
            announce_pause(scopes, now)
            scopes.update(recall_epoch=F("recall_epoch") + 1)
    if capture != was.capture_paused:
        activity.log(actor, "capture.paused" if capture else "capture.resumed", whose, now)
        if capture:
            stop_capturing(scopes, now)
    return {"recall_paused": recall, "capture_paused": capture}


def stop_capturing(scopes: QuerySet[Scope], now: datetime) -> None:
    jobs.cancel(Job.objects.filter(scope__in=scopes, kind__in=CAPTURING_JOBS), now)
    ImportChunk.objects.filter(upload__in=Import.objects.filter(scope__in=scopes).values("id")).delete()


def put_purpose(*, actor: Actor, purpose: str, change: PurposeChange, now: datetime) -> Purpose:
    actor.require_admin()
    if change.retention:
        periods.refuse_unseen(actor, purpose, change.retention, change.confirmation, now)
    with locked(actor, actor.purpose(purpose), shared=True) as pair:
        settings = pair.settings
        with watched(settings, now):
            set_up(settings)
        ledger.note_named(pair.scope(shared=True), now)
        for name, value in change.model_dump(exclude_none=True, exclude={"retention", "confirmation"}).items():
            setattr(settings, name, value)
        if change.retention:
            settings.retention |= change.retention.given()
            ledger.note(now, RetentionSet(tenant=actor.tenant_id, purpose=settings.slug, days=settings.retention))
        with watched(settings, now):
            settings.save()
        activity.log(actor, "purpose.changed", pair.scope(shared=True), now)
    return settings
