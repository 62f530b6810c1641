"""Authorizing an action, and recording what came of it. Wellkept never runs one."""

from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict
from gate.assessments.decide import locked_assessment
from gate.assessments.queries import get_action
from gate.assessments.recheck import recheck
from gate.decision import decision, schemas
from gate.decision.decision import Reason
from gate.inputs import ActionResult, NewAction
from gate.models import Action, Assessment, Authorization, Result
from memoryapp.activity import log as activity
from memoryapp.common.choices import Change, Kind, Origin
from memoryapp.ledger import rows as ledger_rows
from memoryapp.models import Record
from memoryapp.records import prepare
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, new_record, new_revision
from memoryapp.scopes.queries import ScopePair
from memoryapp.text.secrets import redact

SPEAKER = "Wellkept"


def authorize(*, actor: Actor, assessment_id: UUID, new: NewAction, now: datetime) -> Action:
    prepare.refuse_credentials(new)
    with locked_assessment(actor, assessment_id) as (pair, row):
        checks, obstacles = recheck(row, now)
        _refuse_for(decision.merged(_refusals(row, new), row.reasons, obstacles))
        arguments = None if pair.capture_paused else new.arguments
        action = Action.objects.create(assessment=row, tool=new.tool, arguments=arguments, created_at=now)
        proof = Authorization.objects.create(action=action, checks=checks, key=actor.key, created_at=now)
        ledger_rows.note_added(actor.tenant_id, now, action, proof)
        activity.log(actor, "action.authorized", row.context, now, subject=action.id)
    return action


def confirm(*, actor: Actor, action_id: UUID, now: datetime) -> Action:
    """Answer a repeated request. An action that has not run stays authorized only while its decision holds."""
    action = get_action(actor, action_id)
    if not hasattr(action, "result"):
        _refuse_for(recheck(action.assessment, now)[1])
    return action


def _refuse_for(reasons: list[Reason]) -> None:
    if reasons:
        raise Conflict(" ".join(each["detail"] for each in reasons), code="not_authorized", reasons=reasons)


def _refusals(row: Assessment, new: NewAction) -> list[Reason]:
    reasons = []
    if row.decision != decision.PROCEED:
        reasons.append(Reason(code="not_proceed", detail="The decision is not to proceed."))
    tool = next((each for each in row.policy.tools if each["name"] == new.tool), None)
    if tool is None:
        reasons.append(Reason(code="unknown_tool", detail="The policy does not allow this tool."))
    elif not schemas.fits(tool["arguments"], new.arguments):
        reasons.append(Reason(code="bad_arguments", detail="The arguments are not ones that the policy allows."))
    if row.actions.filter(tool=new.tool).exists():
        reasons.append(Reason(code="already_authorized", detail="This tool has been authorized once already."))
    return reasons


def report_result(*, actor: Actor, action_id: UUID, result: ActionResult, now: datetime) -> Action:
    """Keep the real result. Only this writes an episode: a recommendation never becomes a memory."""
    action = get_action(actor, action_id)
    with locked_assessment(actor, action.assessment_id, shared=actor.is_source) as (pair, row):
        if Result.objects.filter(action=action).exists():
            raise Conflict("This action has its result already.", code="already_answered")
        # A tool's output may well hold a credential, and its failure must be recorded all the same.
        detail = redact(result.detail) if result.detail and not row.voided else None
        episode = None if pair.capture_paused else _episode(actor, pair, row, action.tool, result.ok, detail, now)
        outcome = Result.objects.create(action=action, ok=result.ok, detail=detail, episode=episode, created_at=now)
        ledger_rows.note_added(actor.tenant_id, now, outcome)
        activity.log(actor, "action.reported", row.context, now, subject=action.id)
        return get_action(actor, action_id)


def _episode(
    actor: Actor, pair: ScopePair, row: Assessment, tool: str, ok: bool, detail: str | None, now: datetime
) -> Record:
    about = f" for {row.applies_to}" if row.applies_to else ""
    text = f"The action {tool}{about} {'succeeded' if ok else 'failed'}{f': {detail}' if detail else '.'}"
    source = {"speaker": actor.key.name if actor.key else SPEAKER, "said_at": now, "source_ref": f"assessment {row.id}"}
    revision = new_revision(actor, Change.CREATED, now, text=text, value={"ok": ok}, origin=Origin.SOURCE, **source)
    scope = pair.scope(shared=actor.is_source)
    return commit(actor, pair, [Draft(new_record(scope, kind=Kind.EPISODE, now=now), revision)], now)[0].record
