"""Summaries that Wellkept writes, and rebuilds when their sources change."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from accounts.actor import Actor, zone_of
from accounts.errors import Invalid, NotFound, TooLarge
from memoryapp.models import Job, Recipe, Record, Revision, Scope
from memoryapp.models.base import among
from memoryapp.operations import audit, drafting, jobs, store
from memoryapp.operations.invalidation import invalidate
from memoryapp.operations.jobs import JobCancelled, JobFailed
from memoryapp.operations.locking import locked
from memoryapp.operations.remember import refuse_if_capture_paused
from memoryapp.operations.store import Draft
from memoryapp.queries.records import browsable
from memoryapp.queries.scopes import Place
from memoryapp.queries.usability import usable
from memoryapp.rules import extractive, limits
from memoryapp.rules.inputs import NewSummary
from memoryapp.rules.vocabulary import OPEN_JOBS, Change, Kind, Origin, Status
from memoryapp.search import embedder

SPEAKER = "Wellkept"
EXTRACTIVE = {"model": "extractive", "prompt_version": "1"}


def request_summary(*, actor: Actor, new: NewSummary, now: datetime) -> Job:
    """Queue a summary, in the person's own scope, of the records or the conversation named."""
    actor.require_owner()
    if (new.records is None) == (new.conversation is None):
        raise Invalid("records: Give either records or a conversation.", field="records")
    with locked(actor, actor.purpose(new.purpose)) as place:
        scope = place.scope(shared=False)
        sources = _sources_named(actor, scope, new, now)
        refuse_if_capture_paused(place)
        if len(drafting.subjects(sources)) > 1:
            raise Invalid("records: These apply to different subjects, so one summary would mix them.", field="records")
        job = jobs.enqueue(
            scope, "summarise", now, inputs=sources, max_tokens=new.max_tokens, of_conversation=bool(new.conversation)
        )
        audit.log(actor, "summary.requested", scope, now, subject=job.id)
    return job


def _sources_named(actor: Actor, scope: Scope, new: NewSummary, now: datetime) -> list[Record]:
    if new.records:
        named = list(browsable(actor, now, Q(id__in=among(new.records), purpose=scope.purpose)))
        if len(named) != len(set(new.records)):
            raise NotFound("record")
        if unusable := {each.id for each in named} - {each.id for each in usable(actor, named, now)}:
            raise drafting.stale_dependency(min(unusable), "records")
        return named
    said = browsable(
        actor, now, Q(scope=scope, conversation=new.conversation), ~Q(kind__in=(Kind.SUMMARY, Kind.WORKING))
    )
    if said.count() > limits.SUMMARY_SOURCES:
        raise TooLarge(f"A summary has at most {limits.SUMMARY_SOURCES:,} sources.", field="conversation")
    if sources := usable(actor, list(said), now):
        return sources
    raise NotFound("conversation")


def summarise(job: Job) -> None:
    sources = _inputs(job)
    revision, vector = _write(job, sources, job.args["max_tokens"], Change.CREATED)
    now = revision.created_at
    with jobs.saving(job, now) as place:
        owner = _check_sources(job, place, now)
        if place.capture_paused:
            raise JobCancelled
        scope = place.scope(shared=False)
        waits = place.assistant_writes(shared=False) == "review"
        record = store.new_record(
            scope,
            kind=Kind.SUMMARY,
            now=now,
            status=Status.PROPOSED if waits else Status.ACTIVE,
            conversation=sources[0].conversation if job.args["of_conversation"] else None,
        )
        store.add_records(scope, [Draft(record, revision, sources, vector=vector)], now)
        Recipe.objects.create(record=record, max_tokens=job.args["max_tokens"]).sources.set(sources)
        if waits:
            drafting.new_proposal(owner, place, record, "create", None, now).save(force_insert=True)
        Job.objects.filter(id=job.id).update(record=record)


def rebuild(job: Job) -> None:
    recipe = Recipe.objects.filter(record__jobs=job).first()
    if recipe is None:
        raise JobCancelled
    sources = _inputs(job)
    revision, vector = _write(job, sources, recipe.max_tokens, Change.REBUILT)
    now = revision.created_at
    with jobs.saving(job, now) as place:
        _check_sources(job, place, now)
        scope = place.scope(shared=False)
        summary = _kept_current(scope).filter(id=recipe.record_id, version=job.args["version"]).first()
        if summary is None:
            raise JobCancelled
        invalidate(None, scope, [summary.id], Change.REBUILT, now)
        store.add_version(scope, Draft(summary, revision, sources, vector=vector), Status.ACTIVE, now)
        jobs.enqueue_once(scope, "repair", now)


def _inputs(job: Job) -> list[Record]:
    records = Record.objects.filter(id__in=job.inputs.values("record_id")).select_related("head")
    sources = list(records.order_by("head__said_at", "position"))
    if not sources or jobs.is_outdated(job) or any(source.status != Status.ACTIVE for source in sources):
        raise JobCancelled
    return sources


def _check_sources(job: Job, place: Place, now: datetime) -> Actor:
    """Under the lock: the owner can still use all that was read. Time and groups change no version."""
    if place.person is None:
        raise JobCancelled
    owner, sources = Actor.of(place.person), _inputs(job)
    if len(usable(owner, sources, now)) != len(sources):
        raise JobCancelled
    return owner


def _write(job: Job, sources: Sequence[Record], max_tokens: int, change: str) -> tuple[Revision, bytes | None]:
    if len(subjects := drafting.subjects(sources)) > 1:
        raise JobFailed("The sources now apply to different subjects, so one summary would mix them.")
    try:
        summary = extractive.summarise([_as_source(source, zone_of(job.scope.owner)) for source in sources], max_tokens)
    except extractive.TooSmall as error:
        raise JobFailed(f"max_tokens is too small: the shortest source needs {error.needed_tokens}.") from None
    now = timezone.now()
    revision = drafting.new_revision(
        None,
        change,
        now,
        text=summary.text,
        qualifications=summary.qualifications,
        applies_to=next(iter(subjects), None),
        origin=Origin.MODEL,
        speaker=SPEAKER,
        said_at=now,
        **EXTRACTIVE,
    )
    return revision, embedder.embed([summary.text])[0]


def _as_source(record: Record, zone: tzinfo) -> extractive.Source:
    head = record.current
    return extractive.Source(
        id=record.id,
        text=head.text,
        speaker=head.speaker,
        at=head.said_at.astimezone(zone),
        ref=head.source_ref,
        qualifications=head.qualifications,
        is_summary=record.kind == Kind.SUMMARY and head.model == EXTRACTIVE["model"],
    )


def _kept_current(scope: Scope | None = None) -> QuerySet[Record]:
    summaries = Record.objects.filter(recipe__isnull=False, status__in=(Status.ACTIVE, Status.STALE))
    return (summaries.filter(scope=scope) if scope else summaries).select_related("head")


def _behind(summaries: QuerySet[Record]) -> QuerySet[Record]:
    """The stale ones, and those built without a source that is active again."""
    active = Count("recipe__sources", filter=Q(recipe__sources__status=Status.ACTIVE, recipe__sources__withheld=False))
    return summaries.annotate(active=active).filter(Q(status=Status.STALE) | Q(active__gt=F("head__parent_count")))


def repair(job: Job) -> None:
    """Queue a rebuild of each summary that is behind, once the summaries that it draws on have had theirs."""
    now = timezone.now()
    with jobs.saving(job, now) as place:
        if place.person is None:
            behind = _behind(_kept_current().filter(scope__settings_id=job.scope.settings_id))
            for scope in Scope.objects.filter(id__in=among({summary.scope_id for summary in behind})):
                jobs.enqueue_once(scope, "repair", now)
            return
        scope, owner = place.scope(shared=False), Actor.of(place.person)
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
