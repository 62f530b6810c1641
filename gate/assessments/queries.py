"""Reading assessments and actions. A decision is checked on each read, so an old proceed never passes for good."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Prefetch, QuerySet, prefetch_related_objects

from accounts.actor import Actor
from accounts.errors import Forbidden, or_not_found
from gate.assessments import citations, requests
from gate.assessments.recheck import rechecks
from gate.decision import decision, validation
from gate.decision.decision import Check, Reason
from gate.inputs import AssessmentFilter
from gate.models import Action, Assessment, Compaction
from gate.policies.queries import check_may_use_gate
from memoryapp.access import contexts
from memoryapp.common.choices import OPEN_JOBS, JobStatus
from memoryapp.common.paging import Page, paginate, within_days
from memoryapp.common.sql import given_filters
from memoryapp.llm import providers
from memoryapp.recall import queries
from memoryapp.recall.queries import ContextView


@dataclass(frozen=True)
class View:
    """`decision` and `reasons` are as of now. The words are None unless the reader may see them and they were kept."""

    assessment: Assessment
    status: str
    decision: str | None
    reasons: list[Reason]
    stands: bool
    # It held for rules of which some have since been met.
    evidence_arrived: bool
    opened: bool
    question: str | None
    wish: str | None
    request: dict[str, Any] | None
    answer: dict[str, Any] | None
    actions: list[Action]
    # It may be shown the words of every record, and so what a model made of them.
    all_readable: bool = False
    prose: str | None = None
    # `request` is one that the caller is to send now, and no mere copy of an earlier one.
    sendable: bool = False

    @property
    def call(self) -> str | None:
        return providers.method(self.assessment.provider, self.request) if self.sendable and self.request else None

    @property
    def citing(self) -> str | None:
        """Say how the prose pass went. One whose job has ended without it, or whose evidence changed, is over."""
        row = self.assessment
        if row.citing != citations.PENDING:
            return row.citing
        if row.job and row.job.status == JobStatus.FAILED:
            return citations.FAILED
        return citations.SKIPPED if decision.OUTDATED in self.reasons or row.question is None else row.citing


def visible_assessments(actor: Actor) -> QuerySet[Assessment]:
    check_may_use_gate(actor)
    theirs = Assessment.objects.filter(context__in=contexts.visible_contexts(actor))
    return theirs.select_related("policy", "job", "context__owner")


def find_assessment(actor: Actor, assessment_id: UUID) -> Assessment:
    return or_not_found(visible_assessments(actor).filter(id=assessment_id).first(), "assessment")


def is_own(actor: Actor, assessment: Assessment) -> bool:
    return contexts.own_contexts(actor).filter(id=assessment.context_id).exists()


def own_assessment(actor: Actor, assessment_id: UUID) -> Assessment:
    assessment = find_assessment(actor, assessment_id)
    if not is_own(actor, assessment):
        raise Forbidden("Only whoever asked for an assessment can answer it or act on it.")
    return assessment


def get_assessment(actor: Actor, assessment_id: UUID, now: datetime) -> View:
    return describe(actor, [find_assessment(actor, assessment_id)], now)[0]


def list_assessments(actor: Actor, filters: AssessmentFilter, now: datetime) -> Page[View]:
    found = visible_assessments(actor).filter(
        given_filters(policy__name=filters.policy, decision=filters.decision, context__purpose=filters.purpose),
        within_days(filters, actor.zone),
    )
    return paginate(found, filters).map(lambda page: describe(actor, page, now))


def for_sending(actor: Actor, assessment_id: UUID, now: datetime) -> View:
    """Return an assessment, with its request only if all of that may still be given to a model."""
    view = get_assessment(actor, assessment_id, now)
    row = view.assessment
    if not view.stands:
        return replace(view, request=None, answer=None)
    due = row.question and requests.step(row)
    return replace(view, request=requests.rebuilt(row), sendable=not row.by_worker) if due else view


def get_action(actor: Actor, action_id: UUID) -> Action:
    actions = Action.objects.filter(assessment__in=visible_assessments(actor))
    return or_not_found(actions.select_related("result", "assessment__context").filter(id=action_id).first(), "action")


def describe(actor: Actor, rows: Sequence[Assessment], now: datetime) -> list[View]:
    actions = Action.objects.select_related("result", "authorization").order_by("created_at")
    summaries = Prefetch("compactions", Compaction.objects.order_by("attempt"))
    prefetch_related_objects(list(rows), Prefetch("actions", actions), summaries, "context__exchanges")
    seen = queries.describe(actor, [row.context for row in rows], now)
    rechecked = rechecks(rows, now)
    return [_view(row, context, *rechecked[row.id]) for row, context in zip(rows, seen, strict=True)]


def _view(row: Assessment, context: ContextView, checks: list[Check], obstacles: list[Reason]) -> View:
    status, failure = _progress(row)
    arrived = bool(checks) and len(decision.unmet(checks)) < len(decision.unmet(row.checks))
    if row.decision not in (None, decision.PROCEED):
        obstacles = [] if context.freshness.current and not row.voided else [decision.OUTDATED]
    reasons = decision.merged(row.reasons, failure, obstacles)
    # A payload holds every record's words, so it takes today's access to all of them.
    all_readable = context.opened and all(entry.revision for entry in context.entries)
    exchange = next(iter(row.context.exchanges.all()), None) if all_readable else None
    text = providers.read(row.provider, exchange.reply).text if exchange and exchange.reply else None
    return View(
        assessment=row,
        status=status,
        decision=decision.decide(reasons, row.decision),
        reasons=reasons,
        stands=all(reason in row.reasons for reason in obstacles) and decision.OUTDATED not in reasons and not arrived,
        evidence_arrived=arrived,
        opened=context.opened,
        question=row.question if context.opened else None,
        wish=row.wish if context.opened else None,
        request=exchange.request if exchange else None,
        answer=validation.answer_in(text) if text else None,
        actions=list(row.actions.all()),
        all_readable=all_readable,
        prose=row.prose if all_readable else None,
    )


def _progress(row: Assessment) -> tuple[str, list[Reason]]:
    if row.decided_at:
        return "decided", []
    if row.job is None:
        return "awaiting_reply", []
    if row.job.status in OPEN_JOBS:
        return "sending", []
    cancelled = row.job.status == JobStatus.CANCELLED
    return "failed", [decision.OUTDATED if cancelled else Reason(code="send_failed", detail=row.job.error or "")]
