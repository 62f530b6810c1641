"""Imported instructions, from draft to the policy's next version. All of it is for admins."""

from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from accounts.actor import Actor
from accounts.errors import Conflict, or_not_found
from accounts.inputs import Input, parse
from accounts.locks import lock
from gate.inputs import NewPolicy
from gate.models import Policy, PolicyDraft
from gate.policies.importing.inputs import NewDraft
from gate.policies.importing.reading import read
from gate.policies.publish import next_version
from gate.policies.queries import get_policy, visible_policies
from memoryapp.activity import log as activity
from memoryapp.scopes.locks import locked_purposes
from memoryapp.text.secrets import refuse_secrets


class Score(TypedDict):
    check: str
    present_passed: int
    present_total: int
    draft_passed: int
    draft_total: int


class Evaluation(TypedDict):
    """How `wellkept eval` found a draft against one version of its policy. `failures` is empty if it passed."""

    policy_version: int
    started_at: str
    provider: str
    model: str
    repeat: int
    cases: list[str]
    scores: list[Score]
    regressions: list[str]
    failures: list[str]


class Adoption(Input):
    anyway: StrictBool = Field(False, description="Adopt it without a comparison that it passed.")


def import_draft(*, actor: Actor, name: str, new: NewDraft, now: datetime) -> PolicyDraft:
    """Keep a pattern or a template as a draft. The same import again returns the same draft."""
    actor.require_admin()
    policy = get_policy(actor, name)
    instructions, provenance = read(new)
    # YAML's escapes can spell what no policy may hold.
    _with_instructions(policy, instructions)
    parse(NewDraft, new.model_dump() | {"name": provenance["name"]})
    refuse_secrets({"content": instructions} | new.model_dump(exclude={"content"}))
    with locked_purposes(actor, {policy.purpose: True}) as pairs:
        lock("policies", actor.tenant_id)
        for same in drafts_of(actor, name).filter(instructions=instructions):
            if same.provenance == provenance:
                return same
        draft = PolicyDraft.objects.create(
            tenant_id=actor.tenant_id, name=name, instructions=instructions, provenance=provenance, created_at=now
        )
        activity.log(actor, "policy.drafted", pairs[policy.purpose].scope(shared=True), now, subject=draft.id)
        return draft


def drafts_of(actor: Actor, name: str) -> QuerySet[PolicyDraft]:
    return _drafts(actor).filter(name=get_policy(actor, name).name)


def get_draft(actor: Actor, draft_id: UUID) -> PolicyDraft:
    return or_not_found(_drafts(actor).filter(id=draft_id).first(), "draft")


def _drafts(actor: Actor) -> QuerySet[PolicyDraft]:
    actor.require_admin()
    return PolicyDraft.objects.filter(tenant_id=actor.tenant_id, name__in=visible_policies(actor).values("name"))


def note_evaluation(*, actor: Actor, draft_id: UUID, evaluation: Evaluation) -> None:
    _drafts(actor).filter(id=draft_id).update(evaluation=evaluation)


def objection(draft: PolicyDraft, policy: Policy) -> str | None:
    """Say why the draft is not ready to replace the instructions of this version, if it is not."""
    if not draft.evaluation:
        return "This draft has not been compared with the present instructions."
    if draft.evaluation["policy_version"] != policy.version:
        return "The policy has changed since this draft was compared with it."
    if failures := draft.evaluation["failures"]:
        return f"This draft did not pass its comparison with the present instructions ({', '.join(failures)})."
    return None


def adopt_draft(*, actor: Actor, draft_id: UUID, adoption: Adoption, now: datetime) -> Policy:
    """Make the policy's next version, with the draft's instructions and all else as it is, and remove the draft."""
    purpose = get_policy(actor, get_draft(actor, draft_id).name).purpose
    with locked_purposes(actor, {purpose: True}) as pairs:
        lock("policies", actor.tenant_id)
        draft = get_draft(actor, draft_id)
        policy = get_policy(actor, draft.name)
        if policy.purpose != purpose:
            raise Conflict("The policy has just changed. Try again.")
        if not adoption.anyway and (cause := objection(draft, policy)):
            raise Conflict(f"{cause} Run wellkept eval with --draft {draft.id}, or adopt it anyway.", field="anyway")
        new = _with_instructions(policy, draft.instructions)
        adopted = next_version(actor, pairs[purpose], policy.name, new, now, draft.provenance)
        draft.delete()
        return adopted


@transaction.atomic
def discard_draft(*, actor: Actor, draft_id: UUID) -> None:
    lock("policies", actor.tenant_id)
    get_draft(actor, draft_id).delete()


def _with_instructions(policy: Policy, instructions: str) -> NewPolicy:
    kept = {field: getattr(policy, field) for field in NewPolicy.model_fields}
    return parse(NewPolicy, kept | {"instructions": instructions})
