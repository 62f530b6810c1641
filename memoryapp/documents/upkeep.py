"""Changing who reads a shared document, and taking it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound
from accounts.inputs import parse
from accounts.people import existing_teams
from memoryapp.access.records import readable
from memoryapp.activity import log as activity
from memoryapp.changes.plan import Cause
from memoryapp.documents.editions import require_all_readable
from memoryapp.documents.inputs import DocumentKey, NewReaders
from memoryapp.documents.queries import LIVE, sections_of
from memoryapp.documents.writing import GiveReaders, TakeCharge
from memoryapp.forgetting.clear import clear_last
from memoryapp.models import Record, Scope
from memoryapp.scopes.locks import locked
from memoryapp.slices import changes
from memoryapp.slices.steps import Asker, Step, pieces


def change_readers(*, actor: Actor, key: str, new: NewReaders, now: datetime) -> None:
    with _locked_document(actor, new.purpose, key, now) as (scope, key, standing):
        existing_teams(actor.tenant_id, new.readers, field="readers")
        known = readable(actor).filter(scope=scope, document=key).values_list("id", "restricted", "status")
        # New readers never open what was dropped while closed.
        taking = {record_id: status in LIVE or not restricted for record_id, restricted, status in known}
        steps: list[Step] = []
        for ids in pieces(taking):
            steps.append(GiveReaders(records=[each for each in ids if taking[each]], readers=new.readers, now=now))
            steps.append(TakeCharge(asker=Asker.of(actor), records=ids, standing=[], now=now))
        if changes.is_large(len(taking)):
            changes.begin([scope], steps, now)
        else:
            for step in steps:
                step.write()
        activity.log(actor, "record.changed", scope, now, count=standing.count())


def remove_document(*, actor: Actor, purpose: str | None, key: str, now: datetime) -> None:
    """Clear every section, as an edition that dropped them all would."""
    with _locked_document(actor, purpose, key, now) as (scope, _, standing):
        clear_last(actor, scope, list(standing.order_by("position").values_list("id", flat=True)), now, Cause.DROPPED)


@contextmanager
def _locked_document(
    actor: Actor, purpose: str | None, key: str, now: datetime
) -> Iterator[tuple[Scope, str, QuerySet[Record]]]:
    """Lock a document, and yield its scope, its key and the sections that stand."""
    actor.require_party()
    if not actor.is_maintainer:
        raise Forbidden("Only a reviewer, an admin or a source key can change a shared document.")
    key, purpose = parse(DocumentKey, {"key": key}).key, actor.purpose(purpose)
    with locked(actor, purpose, shared=True) as pair:
        scope = pair.scope(shared=True)
        require_all_readable(actor, scope, key)
        if not (standing := sections_of(actor, purpose, key, now)).exists():
            raise NotFound("document")
        yield scope, key, standing
