"""Calling a model from a job. No lock is held meanwhile."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from accounts.actor import zone_of
from accounts.tokens import keyed_digest
from memoryapp.access.manifests import save_context
from memoryapp.common.choices import FOR_A_JOB, Kind, Reason
from memoryapp.jobs import queue as jobs
from memoryapp.llm import providers
from memoryapp.llm.interface import Completion
from memoryapp.models import Context, ContextEntry, Exchange, Job, Record, TokenCount
from memoryapp.records import model_spans, prompt
from memoryapp.records.prompt import prompt_line
from memoryapp.scopes.queries import ScopePair

TIME_TO_SAVE = timedelta(seconds=60)
FAULTS = {"refusal": "was a refusal", "malformed": "was empty or unreadable"}
TOO_LONG = {
    "incomplete": "The model's reply was cut off.",
    "truncated": "The model's server read only part of the request. Set context_window to the server's.",
}


class TooLong(jobs.JobFailed):
    """The reply, or the request if it was `truncated`, did not fit. Asking about less at once may succeed."""

    def __init__(self, fault: str) -> None:
        super().__init__(TOO_LONG[fault])
        self.truncated = fault == "truncated"


def account(pair: ScopePair, records: Sequence[Record], provider: str, payload: Any, now: datetime) -> None:
    """Note what is about to go to a provider, so that the person can see it and an erasure's receipt names it.

    Call it under the scope's lock. The reply is never kept: it becomes records, which this context does not hold.
    """
    scope, zone = pair.scope(shared=False), zone_of(pair.person)
    lines = [prompt_line(record, record.given, zone) for record in records]
    context = Context(
        tenant_id=scope.tenant_id,
        owner_id=scope.owner_id,
        purpose=scope.purpose,
        recall="paused" if pair.recall_paused else "on",
        history=FOR_A_JOB,
        timezone=str(zone),
        digest=keyed_digest("context", prompt.block(lines)),
        tokens=prompt.FRAME_TOKENS + sum(map(prompt.line_tokens, lines)),
        epoch=scope.epoch,
        recall_epoch=scope.recall_epoch,
        created_at=now,
    )
    entries = [
        ContextEntry.of(record, Reason.HISTORY if record.kind == Kind.MESSAGE else Reason.RELEVANT, tokens)
        for record, tokens in zip(records, map(prompt.line_tokens, lines), strict=True)
    ]
    save_context(context, entries)
    kept = payload if pair.settings.keep_payloads else None
    Exchange.objects.create(context=context, provider=provider, request=kept, created_at=now)


def text_of(raw: Any, provider: str, payload: dict[str, Any]) -> str:
    """Return the text of the provider's reply. Anything but a complete answer fails the job."""
    completion = providers.read(provider, raw, payload)
    if completion.fault in TOO_LONG:
        raise TooLong(completion.fault)
    if completion.text is None:
        fault = FAULTS.get(completion.fault or "", "did not end with an answer")
        raise jobs.JobFailed(f"The model's reply {fault}.")
    return completion.text


def send(job: Job, provider: str, payload: dict[str, Any], patience: int = jobs.PATIENCE) -> Any:
    """Return the provider's raw reply. The job's lease is first extended, so that no other worker asks again."""
    lease = timedelta(seconds=settings.LLM_TIMEOUT_TOTAL) + TIME_TO_SAVE
    if not jobs.this_attempt(job).update(due_at=timezone.now() + lease):
        raise jobs.JobCancelled
    start = timezone.now()
    try:
        raw = providers.send(provider, payload)
    except providers.SendFailed as failure:
        model_spans.export(job, provider, payload, start, failure)
        if failure.outage:
            raise jobs.ProviderDown(str(failure), failure.outage, patience) from None
        raise jobs.JobFailed(str(failure)) from None
    model_spans.export(job, provider, payload, start, raw)
    _count_tokens(job, provider, providers.read(provider, raw))
    return raw


def _count_tokens(job: Job, provider: str, reply: Completion) -> None:
    """Count in the database, since a worker has no port for Prometheus to ask."""
    if reply.tokens:
        row = TokenCount.objects.get_or_create(provider=provider, job=job.kind)[0]
        TokenCount.objects.filter(id=row.id).update(**{kind: F(kind) + count for kind, count in reply.tokens.items()})
