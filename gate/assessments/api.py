from datetime import datetime
from typing import Any
from uuid import UUID

from typing_extensions import TypedDict

from gate import models
from gate.assessments import actions, assess, compaction, decide, queries
from gate.assessments.citations import Cited
from gate.assessments.queries import View
from gate.decision.decision import Check, Reason
from gate.inputs import ActionResult, AssessmentFilter, NewAction, NewAssessment, Reply
from memoryapp.activity.log import Read, note_shown
from memoryapp.api.idempotency import loads_by_id, shown
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped

route = router("assessments")


class Outcome(TypedDict):
    ok: bool
    detail: str | None
    episode: UUID | None
    created_at: datetime


class Action(TypedDict):
    """`status` is authorized, succeeded or failed."""

    id: UUID
    assessment: UUID
    status: str
    tool: str
    arguments: Any
    result: Outcome | None
    created_at: datetime


class Compaction(TypedDict):
    """One summary that was asked for. `status` is accepted, rejected or not_checked, and `finding` says why."""

    status: str
    finding: str
    lost: list[str]


class Citations(TypedDict):
    """The prose pass. `status` is pending, done, failed or skipped. `prose` is kept as an answer is."""

    status: str
    prose: str | None
    cited: list[Cited]


class Assessment(TypedDict):
    """`decision` and `reasons` are as of now; `first_decision` is as it was made.

    `status` is awaiting_reply, sending, decided or failed. `request` and `answer` come with the call that made them,
    and afterwards only where the purpose keeps payloads. While `call` names a method of the provider's SDK, give it
    `request` and post the reply.
    """

    id: UUID
    status: str
    call: str | None
    context: UUID
    request: dict[str, Any] | None
    valid_response: bool
    model_verdict: str | None
    decision: str | None
    reasons: list[Reason]
    first_decision: str | None
    stands: bool
    checks: list[Check]
    evidence_ids: list[str]
    answer: dict[str, Any] | None
    policy: str
    policy_version: int
    applies_to: str | None
    question: str | None
    wish: str | None
    follows: UUID | None
    job: UUID | None
    provider: str
    model: str | None
    settings: dict[str, Any]
    prompt_version: str | None
    digest: str
    input_tokens: int | None
    counted_by: str | None
    reported_input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    chain: str | None
    compactions: list[Compaction]
    citations: Citations | None
    actions: list[Action]
    created_at: datetime


def _action(call: Call, row: models.Action) -> Action:
    context, result = row.assessment.context, getattr(row, "result", None)
    if opened := context.owner_id in (None, call.actor.person_id):
        note_shown(Read.ASSESSMENT, context.id, context)
    outcome = result and shaped(Outcome, result, detail=result.detail if opened else None, episode=result.episode_id)
    status = "authorized" if result is None else "succeeded" if result.ok else "failed"
    arguments = row.arguments if opened else None
    return shown(
        "action", shaped(Action, row, assessment=row.assessment_id, status=status, arguments=arguments, result=outcome)
    )


def _assessment(call: Call, view: View) -> Assessment:
    row = view.assessment
    if view.opened:
        note_shown(Read.ASSESSMENT, row.context_id, row.context)
    data = shaped(
        Assessment,
        row,
        status=view.status,
        context=row.context_id,
        request=view.request,
        call=view.call,
        compactions=[
            shaped(Compaction, each, status=compaction.status(each.finding)) for each in row.compactions.all()
        ],
        citations=Citations(status=view.citing, prose=view.prose, cited=row.citations) if view.citing else None,
        valid_response=row.model is None or bool(row.valid_response),
        decision=view.decision,
        reasons=view.reasons,
        first_decision=row.decision,
        stands=view.stands,
        answer=view.answer,
        policy=row.policy.name,
        policy_version=row.policy.version,
        applies_to=row.applies_to if view.opened else None,
        question=view.question,
        wish=view.wish,
        follows=row.follows_id,
        job=row.job_id,
        actions=[_action(call, action) for action in view.actions],
    )
    return shown("assessment", data)


@loads_by_id("assessment")
def _assessment_again(call: Call, assessment_id: UUID) -> Assessment:
    return _assessment(call, queries.for_sending(call.actor, assessment_id, call.now))


@loads_by_id("action")
def _action_again(call: Call, action_id: UUID) -> Action:
    return _action(call, actions.confirm(actor=call.actor, action_id=action_id, now=call.now))


@route("POST", "/assessments", 201)
def create_assessment(call: Call, body: NewAssessment) -> Assessment:
    """Check a policy's rules, gather the evidence, and build the exact request for the provider's SDK."""
    return _assessment(call, assess.assess(actor=call.actor, new=body, now=call.now))


@route("GET", "/assessments")
def list_assessments(call: Call, query: AssessmentFilter) -> Listing[Assessment]:
    """The caller's assessments or, for staff, the tenant's without anyone's words."""
    return listing_of(call, queries.list_assessments(call.actor, query, call.now), lambda v: _assessment(call, v))


@route("GET", "/assessments/{id}")
def get_assessment(call: Call, id: UUID) -> Assessment:
    """An assessment, with its decision as it stands now."""
    return _assessment(call, queries.get_assessment(call.actor, id, call.now))


@route("POST", "/assessments/{id}/reply")
def submit_reply(call: Call, id: UUID, body: Reply) -> Assessment:
    """Hand in the provider's raw reply, once, and get the decision or the next request."""
    return _assessment(
        call, decide.submit_reply(actor=call.actor, assessment_id=id, response=body.response, now=call.now)
    )


@route("POST", "/assessments/{id}/actions", 201)
def authorize_action(call: Call, id: UUID, body: NewAction) -> Action:
    """Ask to use a tool. The decision, the context, the rules and the arguments are all checked now."""
    return _action(call, actions.authorize(actor=call.actor, assessment_id=id, new=body, now=call.now))


@route("GET", "/actions/{id}")
def get_action(call: Call, id: UUID) -> Action:
    """An action, with its result."""
    return _action(call, queries.get_action(call.actor, id))


@route("POST", "/actions/{id}/result")
def report_result(call: Call, id: UUID, body: ActionResult) -> Action:
    """Say what really happened. This writes the episode."""
    return _action(call, actions.report_result(actor=call.actor, action_id=id, result=body, now=call.now))
