"""The pauses, and the other settings of a person, a scope and a purpose."""

from datetime import datetime
from uuid import UUID

from django.db.models import F, QuerySet

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound
from accounts.locks import lock_person, writing
from accounts.models import Person
from accounts.people import set_own_email
from memoryapp.models import Import, ImportChunk, Job, Purpose, Scope
from memoryapp.operations import audit, jobs, ledger
from memoryapp.operations.locking import locked
from memoryapp.queries.contexts import notices
from memoryapp.queries.scopes import ScopeView, get_scope
from memoryapp.rules.inputs import MeChange, Pauses, PurposeChange, ScopeChange
from memoryapp.rules.ledger import RetentionSet

CAPTURING_JOBS = ("summarise", "extract", "extend", "import")


def change_scope(*, actor: Actor, purpose: str, change: ScopeChange, now: datetime) -> ScopeView:
    actor.require_owner()
    with locked(actor, actor.purpose(purpose)) as place:
        scope = place.scope(shared=False)
        if change.assistant_writes == "supported" and place.settings.assistant_writes == "review":
            raise Forbidden("This purpose has everything reviewed, which you cannot loosen.", field="assistant_writes")
        row = Scope.objects.filter(id=scope.id)
        if "assistant_writes" in change.model_fields_set:
            row.update(assistant_writes=change.assistant_writes)
            audit.log(actor, "scope.changed", scope, now)
        row.update(**_switch(actor, scope, scope, row, change, now))
    return get_scope(actor, purpose)


def change_me(*, actor: Actor, change: MeChange, now: datetime) -> Person:
    """Set the person's time zone or email, or the pauses for all purposes."""
    actor.require_owner()
    if change.recall_paused is not None or change.capture_paused is not None:
        actor.require_all_purposes()
    with writing():
        if change.email:
            set_own_email(actor=actor, email=change.email)
        person = lock_person(actor)
        pauses = _switch(actor, person, audit.AllOf(person.id), Scope.objects.filter(owner=person), change, now)
        Person.objects.filter(id=person.id).update(timezone=change.timezone or person.timezone, **pauses)
        person.refresh_from_db()
    return person


def _switch(
    actor: Actor, was: Person | Scope, whose: audit.Whose, scopes: QuerySet[Scope], change: Pauses, now: datetime
) -> dict[str, bool]:
    """Do what follows from each pause that changes, and return both as they now stand."""
    recall = was.recall_paused if change.recall_paused is None else change.recall_paused
    capture = was.capture_paused if change.capture_paused is None else change.capture_paused
    if recall != was.recall_paused:
        audit.log(actor, "recall.paused" if recall else "recall.resumed", whose, now)
        if recall:
            scopes.update(recall_epoch=F("recall_epoch") + 1)
    if capture != was.capture_paused:
        audit.log(actor, "capture.paused" if capture else "capture.resumed", whose, now)
        if capture:
            jobs.cancel(Job.objects.filter(scope__in=scopes, kind__in=CAPTURING_JOBS), now)
            ImportChunk.objects.filter(upload__in=Import.objects.filter(scope__in=scopes).values("id")).delete()
    return {"recall_paused": recall, "capture_paused": capture}


def put_purpose(*, actor: Actor, purpose: str, change: PurposeChange, now: datetime) -> Purpose:
    actor.require_admin()
    with locked(actor, actor.purpose(purpose), shared=True) as place:
        settings = place.settings
        for name, value in change.model_dump(exclude_none=True, exclude={"retention"}).items():
            setattr(settings, name, value)
        if change.retention:
            settings.retention |= change.retention.given()
            ledger.note(now, RetentionSet(tenant=actor.tenant_id, purpose=settings.slug, days=settings.retention))
        settings.save()
        audit.log(actor, "purpose.changed", place.scope(shared=True), now)
    return settings


def dismiss_notice(*, actor: Actor, notice_id: UUID) -> None:
    actor.require_owner()
    with writing():
        if not notices(actor).filter(id=notice_id).update(dismissed=True):
            raise NotFound("notice")
