"""Changing who reads a shared document, and taking it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from accounts.actor import Actor
from accounts.errors import Forbidden
from accounts.inputs import parse
from memoryapp.activity import log as activity
from memoryapp.changes.plan import Cause
from memoryapp.documents.editions import known_sections, require_all_readable, taking_new_readers
from memoryapp.documents.inputs import DocumentKey, NewReaders
from memoryapp.documents.queries import DocumentView, get_document
from memoryapp.forgetting.clear import clear_last
from memoryapp.models import Scope
from memoryapp.records.keepers import note_keeper
from memoryapp.records.organise import give_readers
from memoryapp.scopes.locks import locked


def change_readers(*, actor: Actor, key: str, new: NewReaders, now: datetime) -> None:
    with _locked_document(actor, new.purpose, key, now) as (scope, document):
        known = known_sections(actor, scope, document.key)
        give_readers(taking_new_readers(document.sections, known), new.readers, now)
        note_keeper(actor, {record.id for record in known}, now)
        activity.log(actor, "record.changed", scope, now, count=document.section_count)


def remove_document(*, actor: Actor, purpose: str | None, key: str, now: datetime) -> None:
    """Clear every section, as an edition that dropped them all would."""
    with _locked_document(actor, purpose, key, now) as (scope, document):
        clear_last(actor, scope, document.sections, now, Cause.DROPPED)


@contextmanager
def _locked_document(
    actor: Actor, purpose: str | None, key: str, now: datetime
) -> Iterator[tuple[Scope, DocumentView]]:
    actor.require_party()
    if not actor.is_maintainer:
        raise Forbidden("Only a reviewer, an admin or a source key can change a shared document.")
    key, purpose = parse(DocumentKey, {"key": key}).key, actor.purpose(purpose)
    with locked(actor, purpose, shared=True) as pair:
        scope = pair.scope(shared=True)
        require_all_readable(actor, scope, key)
        yield scope, get_document(actor, purpose, key, now)
