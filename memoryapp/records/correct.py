"""Correcting a record. `changes.plan` says what that reaches."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.access.browsing import get_record
from memoryapp.records.commit import Saved, commit
from memoryapp.records.inputs import Correction
from memoryapp.records.locks import locked_record
from memoryapp.records.prepare import Preparer
from memoryapp.search import embedder


def correct_record(
    *,
    actor: Actor,
    record_id: UUID,
    correction: Correction,
    now: datetime,
    vectors: Mapping[str, bytes | None] | None = None,
) -> Saved:
    """Replace what a record says. Once this returns, nothing drawn from the old version is recalled.

    A caller that holds locks already gives `vectors`, by text, so that no model runs under them.
    """
    draft = Preparer(actor, now, ask_judge=vectors is None).correction(get_record(actor, record_id, now), correction)
    if correction.text:
        draft.vector = embedder.embed([correction.text])[0] if vectors is None else vectors.get(correction.text)
    with locked_record(actor, draft.record, now) as (pair, record):
        draft.record = record
        return commit(actor, pair, [draft], now)[0]
