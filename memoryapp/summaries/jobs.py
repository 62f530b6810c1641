"""Summaries that Wellkept writes, and rebuilds when their sources change."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone
from pydantic import Field

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, TooLarge
from accounts.inputs import Input, Name, Slug
from memoryapp.access.browsing import browsable
from memoryapp.access.usable import usable
from memoryapp.activity import log as activity
from memoryapp.common import limits
from memoryapp.common.choices import OPEN_JOBS, Change, JobStatus, Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.queue import JobCancelled
from memoryapp.models import Job, Recipe, Record, Revision, Scope
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, new_record
from memoryapp.records.parents import stale_dependency, subjects
from memoryapp.scopes.guards import is_private, refuse_if_capture_paused
from memoryapp.scopes.locks import locked, locked_scope
from memoryapp.scopes.queries import ScopePair
from memoryapp.search import embedder
from memoryapp.summaries import parts
from memoryapp.summaries.compose import compose
from memoryapp.summaries.parts import live_parts, outside


class NewSummary(Input):
    purpose: Slug | None = None
    records: Annotated[list[UUID], Field(min_length=1, max_length=limits.SUMMARY_SOURCES)] | None = None
    conversation: Name | None = None
    max_tokens: Annotated[int, Field(strict=True, ge=1, le=8000)] = 600


def request_summary(*, actor: Actor, new: NewSummary, now: datetime) -> Job:
    """Queue a summary, in the person's own scope, of the records or the conversation named."""
    actor.require_owner()
    if (new.records is None) == (new.conversation is None):
        raise Invalid("records: Give either records or a conversation.", field="records")
    with locked(actor, actor.purpose(new.purpose)) as pair:
        scope = pair.scope(shared=False)
        sources = _sources_named(actor, scope, new, now)
        refuse_if_capture_paused(pair)
        if len(subjects(sources)) > 1:
            raise Invalid("records: These apply to different subjects, so one summary would mix them.", field="records")
        args = {"max_tokens": new.max_tokens, "of_conversation": bool(new.conversation)}
        written = None if sources else _latest_part(scope, new.conversation)
        job = jobs.enqueue(scope, "summarise", now, inputs=sources, record=written, **args)
        activity.log(actor, "summary.requested", scope, now, subject=job.id)
    return job


def _sources_named(actor: Actor, scope: Scope, new: NewSummary, now: datetime) -> list[Record]:
    if new.records:
        named = list(browsable(actor, now, Q(id__in=in_ids(new.records), purpose=scope.purpose)))
        if len(named) != len(set(new.records)):
            raise NotFound("record")
        if unusable := {each.id for each in named} - {each.id for each in usable(actor, named, now)}:
            raise stale_dependency(min(unusable), "records")
        return named
    conversation = new.conversation or ""
    said = browsable(actor, now, Q(scope=scope, conversation=conversation), ~Q(kind__in=(Kind.SUMMARY, Kind.WORKING)))
    written_parts = live_parts(scope, conversation)
    fresh = outside(said, written_parts)
    if fresh.count() > limits.SUMMARY_SOURCES:
        raise TooLarge(f"A summary has at most {limits.SUMMARY_SOURCES:,} sources.", field="conversation")
    sources = usable(actor, list(fresh.order_by("position")), now)
    sources = sources[: max(parts.clean_ends([source.current.value for source in sources]), default=0)]
    if is_private(scope, conversation) or not (sources or written_parts.exists()):
        raise NotFound("conversation")
    return sources


def summarise(job: Job) -> None:
    if job.record_id:
        with jobs.saving(job, timezone.now()):
            return
    with locked_scope(job.scope) as pair:
        sources = _check_sources(job, pair, timezone.now())
        conversation = sources[0].conversation if job.args["of_conversation"] else None
        check_may_keep(pair, conversation)
        fresh = _not_summarised(job, sources, conversation)
        if fresh:
            job.inputs.exclude(record_id__in=in_ids(source.id for source in fresh)).delete()
    revision = compose(job, fresh, job.args["max_tokens"], Change.CREATED) if fresh else None
    vector = embedder.embed([revision.text])[0] if revision else None
    with jobs.saving(job, timezone.now()) as pair:
        left = _not_summarised(job, fresh, conversation)
        if revision and left == fresh:
            save_new(job, pair, revision, vector, job.args["max_tokens"], conversation)
        elif left:
            # Another part took some of the turns meanwhile. The rest are asked for afresh.
            Job.objects.filter(id=job.id).update(status=JobStatus.QUEUED, finished_at=None, due_at=timezone.now())
        else:
            Job.objects.filter(id=job.id).update(record=_latest_part(job.scope, conversation))


def _not_summarised(job: Job, sources: Sequence[Record], conversation: str | None) -> list[Record]:
    if conversation is None:
        return list(sources)
    records = Record.objects.filter(id__in=in_ids(source.id for source in sources))
    fresh = set(outside(records, live_parts(job.scope, conversation)).values_list("id", flat=True))
    return [source for source in sources if source.id in fresh]


def _latest_part(scope: Scope, conversation: str | None) -> Record | None:
    return live_parts(scope, conversation).order_by("position").last() if conversation else None


def check_may_keep(pair: ScopePair, conversation: str | None) -> None:
    if pair.capture_paused or (conversation and is_private(pair.scope(shared=False), conversation)):
        raise JobCancelled


def save_new(
    job: Job, pair: ScopePair, revision: Revision, vector: bytes | None, max_tokens: int, conversation: str | None
) -> None:
    """Save the summary of a job's inputs, inside `jobs.saving`. A flagged one waits for review."""
    now, scope = revision.created_at, pair.scope(shared=False)
    sources = _check_sources(job, pair, now)
    check_may_keep(pair, conversation)
    record = new_record(scope, kind=Kind.SUMMARY, now=now, conversation=conversation)
    draft = Draft(record, revision, sources, vector=vector, waits=bool(revision.flags), by_model=True)
    commit(_owner(pair), pair, [draft], now)
    Recipe.objects.create(record=record, max_tokens=max_tokens).sources.set(sources)
    Job.objects.filter(id=job.id).update(record=record)


def rebuild(job: Job) -> None:
    """Write a summary again. That is not reviewed, so it quotes the sources where a model's words would wait."""
    recipe = Recipe.objects.filter(record__jobs=job).first()
    if recipe is None:
        raise JobCancelled
    with locked_scope(job.scope) as pair:
        sources = _check_sources(job, pair, timezone.now())
        reviewed = pair.assistant_writes(shared=False) == "review"
    revision = compose(job, sources, recipe.max_tokens, Change.REBUILT, ask=not reviewed, insist=True)
    vector, now = embedder.embed([revision.text])[0], revision.created_at
    with jobs.saving(job, now) as pair:
        _check_sources(job, pair, now)
        scope = pair.scope(shared=False)
        summary = _kept_current(scope).filter(id=recipe.record_id, version=job.args["version"]).first()
        if summary is None:
            raise JobCancelled
        commit(_owner(pair), pair, [Draft(summary, revision, sources, vector=vector)], now)
        jobs.enqueue_once(scope, "repair", now)


def _inputs(job: Job) -> list[Record]:
    records = Record.objects.filter(id__in=job.inputs.values("record_id")).select_related("head")
    sources = list(records.order_by("head__said_at", "position"))
    if not sources or jobs.is_outdated(job) or any(source.status != Status.ACTIVE for source in sources):
        raise JobCancelled
    return sources


def _owner(pair: ScopePair) -> Actor:
    if pair.person is None:
        raise JobCancelled
    return Actor.of(pair.person, via="job")


def _check_sources(job: Job, pair: ScopePair, now: datetime) -> list[Record]:
    """Return the job's inputs, or cancel it unless the owner can still use them all. Call it under the lock."""
    sources = _inputs(job)
    if len(usable(_owner(pair), sources, now)) != len(sources):
        raise JobCancelled
    return sources


def _kept_current(scope: Scope | None = None) -> QuerySet[Record]:
    summaries = Record.objects.filter(recipe__isnull=False, status__in=(Status.ACTIVE, Status.STALE))
    return (summaries.filter(scope=scope) if scope else summaries).select_related("head")


def _behind(summaries: QuerySet[Record]) -> QuerySet[Record]:
    """Return the stale summaries, and those built without a source that is active again."""
    active = Count("recipe__sources", filter=Q(recipe__sources__status=Status.ACTIVE, recipe__sources__withheld=False))
    return summaries.annotate(active=active).filter(Q(status=Status.STALE) | Q(active__gt=F("head__parent_count")))


def repair(job: Job) -> None:
    """Queue a rebuild of each summary that is behind, once the summaries that it draws on have had theirs."""
    now = timezone.now()
    with jobs.saving(job, now) as pair:
        if pair.person is None:
            behind = _behind(_kept_current().filter(scope__settings_id=job.scope.settings_id))
            for scope in Scope.objects.filter(id__in=in_ids({summary.scope_id for summary in behind})):
                jobs.enqueue_once(scope, "repair", now)
            return
        scope, owner = pair.scope(shared=False), Actor.of(pair.person, via="job")
        pending = set(scope.jobs.filter(kind="rebuild", status__in=OPEN_JOBS).values_list("record_id", flat=True))
        for summary in _behind(_kept_current(scope)).order_by("position"):
            wanted = list(Record.objects.filter(wanted_by=summary.id).select_related("head"))
            if summary.id in pending or any(source.id in pending for source in wanted):
                pending.add(summary.id)
                continue
            sources = usable(owner, wanted, now)
            if sources and (summary.status == Status.STALE or len(sources) > summary.current.parent_count):
                jobs.enqueue(scope, "rebuild", now, inputs=sources, record=summary, version=summary.version)
                pending.add(summary.id)
