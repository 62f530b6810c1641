"""Storing new records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise

from accounts.actor import Actor
from accounts.errors import Invalid
from memoryapp.common.choices import SHARED_KINDS
from memoryapp.records import guards
from memoryapp.records.commit import Saved, commit
from memoryapp.records.draft import Draft
from memoryapp.records.inputs import NewRecord
from memoryapp.records.prepare import Preparer
from memoryapp.records.replace import replace_record
from memoryapp.scopes.discretion import discreetly
from memoryapp.scopes.locks import locked, locked_purposes
from memoryapp.search import embedder


def remember(*, actor: Actor, new: NewRecord, now: datetime) -> Saved:
    """Store one record, searchable by meaning as soon as this returns."""
    if new.replace:
        return replace_record(actor=actor, new=new, now=now)
    draft = Preparer(actor, now).new(new)
    with discreetly(actor, draft.record.purpose, new.conversation, new.context):
        [draft.vector] = embedder.embed([new.text])
    with locked(actor, draft.record.purpose, shared=new.shared) as pair:
        return commit(actor, pair, [draft], now)[0]


def remember_all(
    *, actor: Actor, records: Sequence[NewRecord], now: datetime, vectors: Mapping[str, bytes | None] | None = None
) -> list[Saved]:
    """Store all of them or none. They are found by keyword at once. A job embeds the texts that `vectors` lacks."""
    preparer = Preparer(actor, now)
    saved: dict[str, Saved] = {}
    by_purpose: dict[str, list[Draft]] = defaultdict(list)
    for index, new in enumerate(records):
        with guards.blaming(path := f"records.{index}"):
            if new.replace:
                raise Invalid("A batch cannot replace. Send this record on its own.", field="replace")
            draft = preparer.new(new)
        draft.path, draft.vector = path, (vectors or {}).get(new.text)
        by_purpose[draft.record.purpose].append(draft)
    exclusive = {purpose: any(draft.record.shared for draft in drafts) for purpose, drafts in by_purpose.items()}
    with locked_purposes(actor, exclusive) as pairs:
        for purpose, drafts in by_purpose.items():
            for run in _runs(drafts):
                saved |= dict(zip((draft.path for draft in run), commit(actor, pairs[purpose], run, now), strict=True))
    return [saved[f"records.{index}"] for index in range(len(records))]


def _runs(drafts: Sequence[Draft]) -> Iterator[Sequence[Draft]]:
    """End a run at each keyed report: it can outdate what later drafts rest on, so it is saved before their check."""
    ends = [end for end, draft in enumerate(drafts, 1) if draft.record.kind in SHARED_KINDS and draft.revision.key]
    return (drafts[start:end] for start, end in pairwise(sorted({0, *ends, len(drafts)})))
