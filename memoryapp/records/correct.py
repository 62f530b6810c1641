"""Correcting a record. `changes.plan` says what that reaches."""

from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.access.browsing import get_record
from memoryapp.changes import finding
from memoryapp.records.commit import Saved, commit, question_of
from memoryapp.records.draft import Draft
from memoryapp.records.inputs import Correction
from memoryapp.records.locks import locked_record
from memoryapp.records.prepare import Preparer
from memoryapp.scopes.discretion import discreetly
from memoryapp.search import embedder


def correct_record(*, actor: Actor, record_id: UUID, correction: Correction, now: datetime) -> Saved:
    """Replace what a record says. Once this returns, nothing that states the old version is recalled."""
    return commit_correction(actor, prepare_correction(actor, record_id, correction, now), now)


def prepare_correction(
    actor: Actor, record_id: UUID, correction: Correction, now: datetime, *, models: bool = True
) -> Draft:
    """Check a correction, embed it and find the restatements. A caller that holds locks leaves the `models` out."""
    draft = Preparer(actor, now, ask_judge=models).correction(get_record(actor, record_id, now), correction)
    if not models:
        return draft
    captures = correction.capture or actor.is_agent
    with discreetly(actor, draft.record.purpose, context_id=correction.context, captures=captures):
        if correction.text:
            [draft.vector] = embedder.embed([correction.text])
        if not draft.waits:
            draft.found = finding.find(draft.record.scope, question_of(draft))
    return draft


def commit_correction(actor: Actor, draft: Draft, now: datetime) -> Saved:
    with locked_record(actor, draft.record, now) as (pair, record):
        draft.record = record
        return commit(actor, pair, [draft], now)[0]
