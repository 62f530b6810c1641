"""Embedding a scope's records that lack a vector of this process's model, a step at a time."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp.common.sql import in_ids
from memoryapp.indexing.queries import embeddable, failure_mark, other_target, unembedded
from memoryapp.jobs import queue as jobs
from memoryapp.llm.interface import Outage
from memoryapp.models import Embedding, Job, Record, Reindex, Scope
from memoryapp.search import embedder
from memoryapp.search.analysis import analyse
from memoryapp.search.updates import update_records

RECORDS_A_STEP = 256
SECONDS_A_STEP = 2
# Positions before and after any record's.
START, END = -1, 2**62


@dataclass
class Step:
    # By revision. None where the model failed on the text.
    vectors: dict[UUID, bytes | None] = field(default_factory=dict)
    analyses: dict[UUID, bytes] = field(default_factory=dict)
    # As they were read. Erasing a sentence changes a revision's text, and makes no new revision.
    texts: dict[UUID, str] = field(default_factory=dict)
    # The position to go on after.
    after: int = END


def catch_up(scope: Scope, now: datetime) -> None:
    if embedder.model_name() != embedder.NO_MODEL and unembedded().filter(scope=scope).exists():
        jobs.enqueue_once(scope, "embed", now)


def embed(job: Job) -> None:
    """Embed the scope's next few records, and queue another job for the rest."""
    waiting = _replaceable() & _untried()
    try:
        step = take_step(waiting.filter(scope=job.scope), job.args.get("after", START))
    except embedder.Unavailable as failure:
        why = f"The embedding model is not available. {failure} Keyword search still works."
        if failure.outage:
            _hand_over_after(failure.outage, str(failure))
            raise jobs.ProviderDown(why, failure.outage) from None
        _hand_over()
        if embedder.state() == "missing":
            # Nothing has failed: the reindex embeds these once the download ends.
            with jobs.saving(job, timezone.now()):
                return
        raise jobs.JobFailed(why) from None
    now, since = timezone.now(), job.args.get("since", job.scope.counter)
    with jobs.saving(job, now) as pair:
        save(step)
        scope = pair.scope(shared=job.scope.owner_id is None)
        if step.after != END:
            jobs.enqueue(scope, "embed", now, after=step.after, since=since)
        elif waiting.filter(scope=scope, seq__gt=since).exists():
            # Their writes counted on this job while it was queued, but committed after it had read that far.
            jobs.enqueue_once(scope, "embed", now)
    if step.after == END and _untried().filter(scope=job.scope, embedding__isnull=False).exists():
        _hand_over()


def take_step(records: QuerySet[Record], after: int) -> Step:
    """Embed the next of one scope's records. It holds no lock and saves nothing."""
    following = records.filter(position__gt=after).order_by("position")
    rows = list(following.values_list("position", "head_id", "head__text")[:RECORDS_A_STEP])
    step, deadline = Step(), time.monotonic() + SECONDS_A_STEP
    for at in range(0, len(rows), embedder.BATCH):
        positions, revisions, texts = zip(*rows[at : at + embedder.BATCH], strict=True)
        try:
            step.vectors.update(zip(revisions, embedder.embed_batch(texts), strict=True))
        except embedder.Unavailable:
            if not step.vectors:
                raise
            # What was made is kept. The next step meets the fault again.
            return step
        step.analyses.update(zip(revisions, map(analyse, texts), strict=True))
        step.texts.update(zip(revisions, texts, strict=True))
        step.after = positions[-1]
        if time.monotonic() > deadline:
            break
    if len(step.vectors) == len(rows) < RECORDS_A_STEP:
        step.after = END
    return step


def save(step: Step) -> None:
    """Under the scope's lock: keep the vectors of the records that still have the text that was read."""
    rows = _replaceable().filter(head_id__in=in_ids(step.vectors)).values_list("id", "head_id", "head__text")
    unchanged = {record_id: head_id for record_id, head_id, text in rows if text == step.texts[head_id]}
    Embedding.objects.filter(record_id__in=in_ids(unchanged)).delete()
    model, failed = embedder.model_name(), failure_mark()
    vectors = {record_id: step.vectors[head_id] for record_id, head_id in unchanged.items()}
    Embedding.objects.bulk_create(
        Embedding(
            record_id=record_id,
            model=model if vector else failed,
            vector=vector or b"",
            analysis=step.analyses[unchanged[record_id]],
        )
        for record_id, vector in vectors.items()
    )
    update_records([record_id for record_id, vector in vectors.items() if vector])


def _untried() -> QuerySet[Record]:
    return unembedded().exclude(embedding__model=failure_mark())


def _replaceable() -> QuerySet[Record]:
    """Return the records to embed. Set to another model than the installation's, a process only fills gaps."""
    return embeddable().filter(embedding=None) if other_target() else unembedded()


def _hand_over() -> None:
    """Make the reindex due now, to embed what this job could not."""
    Reindex.objects.filter(scope=None).update(due_at=timezone.now())


def _hand_over_after(outage: Outage, error: str) -> None:
    """Have the reindex watch for the model's return, unless it does already. Its waits grow less than a job's."""
    wait = jobs.next_wait(0, outage)
    due_at = timezone.now() + timedelta(seconds=wait)
    Reindex.objects.filter(scope=None, error=None).update(due_at=due_at, waited=wait, error=error)
