"""A conversation's summary grows by parts. Each is a summary of its own, of turns that no other part holds."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from django.db.models import Max, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.prepared import select
from accounts.rows import db_id
from memoryapp.access.usable import usable
from memoryapp.common.choices import OPEN_JOBS, Change, JobStatus, Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.queue import JobCancelled
from memoryapp.models import Dependency, Job, JobInput, Record, Scope
from memoryapp.scopes.guards import is_private
from memoryapp.scopes.locks import locked_scope
from memoryapp.scopes.queries import find_scopes
from memoryapp.search import embedder
from memoryapp.summaries import parts
from memoryapp.summaries.compose import compose
from memoryapp.summaries.jobs import check_may_keep, save_new
from memoryapp.summaries.parts import live_parts, live_turns, outside, summaries_of

PART_TOKENS = 400
TURNS_AT_ONCE = 200
_A_SUMMARY = f"""SELECT 1 FROM memoryapp_record WHERE scope_id = %s AND conversation = %s
    AND kind = '{Kind.SUMMARY}' AND status <> '{Status.ERASED}' LIMIT 1"""


def covered_position(scope: Scope, conversation: str) -> int:
    """Return the position up to which every usable turn is in a part that can be recalled, or -1."""
    now = timezone.now()
    active = summaries_of(scope, conversation).filter(status=Status.ACTIVE, head__applies_to=None)
    if scope.owner is None or not (found := list(active.select_related("head"))):
        return -1
    heads = in_ids(part.current.id for part in usable(Actor.of(scope.owner), found, now))
    held = Dependency.objects.filter(revision_id__in=heads).values("parent_id")
    turns = live_turns(scope, conversation)
    if first_gap := next(_usable(scope, turns.exclude(id__in=held), now), None):
        turns = turns.filter(position__lt=first_gap.position)
    last = turns.filter(id__in=held).last()
    return last.position if last else -1


def note_turns(scope: Scope, conversation: str, now: datetime) -> None:
    """Extend the conversation's summary, if it has one. Call it under the scope's lock."""
    if select(_A_SUMMARY, db_id(scope.id), conversation):
        start(scope, conversation, now)


def start(scope: Scope, conversation: str, now: datetime) -> None:
    """Queue a part if enough turns have gathered since the last. Call it under the scope's lock."""
    fresh = _uncovered(scope, conversation).filter(position__gt=_last_summarised(scope, conversation))
    gathered = list(fresh.values_list("id", flat=True)[: parts.DUE_AT])
    if len(gathered) < parts.DUE_AT:
        return
    if is_private(scope, conversation) or find_scopes(scope.tenant_id, scope.owner, scope.purpose).capture_paused:
        return
    # A conversation's name can hold anyone's words, so its job names a turn instead.
    turn = str(gathered[0])
    unfinished = scope.jobs.filter(kind="extend", status__in=(*OPEN_JOBS, JobStatus.FAILED), args__turn=turn)
    earlier = unfinished.order_by("created_at").last()
    if earlier is None:
        jobs.enqueue(scope, "extend", now, turn=turn, written=scope.written, insist=False)
    elif earlier.status == JobStatus.FAILED:
        since = fresh.filter(position__gte=earlier.args["written"])
        if since[: parts.FEWEST_TURNS].count() == parts.FEWEST_TURNS:
            jobs.enqueue(scope, "extend", now, turn=turn, written=scope.written, insist=True)


def extend(job: Job) -> None:
    conversation = Record.objects.filter(id=job.args["turn"]).values_list("conversation", flat=True).first()
    if conversation is None:
        raise JobCancelled
    with locked_scope(job.scope) as pair:
        check_may_keep(pair, conversation)
        turns = _next_part(job.scope, conversation)
        if not jobs.this_attempt(job).exists():
            raise JobCancelled
        job.inputs.all().delete()
        JobInput.objects.bulk_create(JobInput(job=job, record=turn, version=turn.version) for turn in turns)
    if not turns:
        with jobs.saving(job, timezone.now()):
            return
    revision = compose(job, turns, PART_TOKENS, Change.CREATED, insist=job.args["insist"])
    vector, now = embedder.embed([revision.text])[0], revision.created_at
    with jobs.saving(job, now) as pair:
        scope = pair.scope(shared=False)
        if _uncovered(scope, conversation).filter(id__in=in_ids(turn.id for turn in turns)).count() != len(turns):
            raise JobCancelled
        save_new(job, pair, revision, vector, PART_TOKENS, conversation)
        start(scope, conversation, now)


def _uncovered(scope: Scope, conversation: str) -> QuerySet[Record]:
    turns = live_turns(scope, conversation).filter(head__applies_to=None)
    return outside(turns, live_parts(scope, conversation, turned_down=True))


def _last_summarised(scope: Scope, conversation: str) -> int:
    part = summaries_of(scope, conversation).filter(head__isnull=False).order_by("position").last()
    if part is None:
        return -1
    edges = Dependency.objects.filter(revision=part.current, parent__scope=scope, parent__conversation=conversation)
    return int(edges.aggregate(last=Max("parent__position", default=-1))["last"])


def _next_part(scope: Scope, conversation: str) -> list[Record]:
    """Return the oldest uncovered turns, so that a gap left by an erased part is filled too."""
    turns = list(islice(_usable(scope, _uncovered(scope, conversation), timezone.now()), TURNS_AT_ONCE))
    return turns[: parts.next_length([turn.current.value for turn in turns])]


def _usable(scope: Scope, turns: QuerySet[Record], now: datetime) -> Iterator[Record]:
    after = -1
    while scope.owner and (some := list(turns.filter(position__gt=after).select_related("head")[:TURNS_AT_ONCE])):
        yield from usable(Actor.of(scope.owner), some, now)
        after = some[-1].position
