"""Checking a policy's rules, and checking an assessment again after it was made."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from gate.decision import decision
from gate.decision.decision import Check, Evidence, Reason
from gate.models import Assessment, Policy
from gate.policies.queries import latest
from memoryapp.access.freshness import freshness_of
from memoryapp.access.usable import usable
from memoryapp.common.choices import Kind
from memoryapp.common.sql import in_ids
from memoryapp.models import Context, Record, Scope
from memoryapp.text import normalise


def checks_of(reader: Actor, policy: Policy, applies_to: str | None, now: datetime) -> list[Check]:
    """Check each rule against the state record with its key and exactly this subject. Nothing else is evidence."""
    scope = Scope.objects.get(tenant_id=policy.tenant_id, purpose=policy.purpose, owner=None)
    digests = filter(None, (normalise.key_digest(scope.id, rule["key"], applies_to) for rule in policy.rules))
    states = Record.objects.filter(scope=scope, kind=Kind.STATE, key_digest__in=in_ids(digests)).select_related("head")
    evidence = {
        record.current.key: Evidence(record.id, record.version, record.current.value, record.current.said_at)
        for record in usable(reader, list(states.order_by("updated_at")), now)
    }
    return [decision.check(rule, evidence.get(rule["key"]), now) for rule in policy.rules]


def reader_of(context: Context) -> Actor:
    """Return whoever the context was made for, with their groups as they are now. A source key is in none."""
    return Actor(tenant_id=context.tenant_id, person=context.owner, via="session")


def recheck(assessment: Assessment, now: datetime) -> tuple[list[Check], list[Reason]]:
    """Return the rules' checks and the reasons to hold, as of now. To rely on the answer, hold the scope's lock."""
    return rechecks([assessment], now)[assessment.id]


def rechecks(assessments: Sequence[Assessment], now: datetime) -> dict[UUID, tuple[list[Check], list[Reason]]]:
    """Recheck many assessments, reading evidence once for each reader, policy and subject."""
    unvoided = [row for row in assessments if not row.voided]
    freshness = freshness_of([row.context for row in unvoided], now) if unvoided else {}
    policies = Policy.objects.filter(id__in=in_ids(row.policy_id for row in unvoided))
    in_force = set(latest(policies).values_list("id", flat=True)) if unvoided else set()
    found: dict[UUID, tuple[list[Check], list[Reason]]] = {row.id: ([], [decision.OUTDATED]) for row in assessments}
    checked: dict[object, list[Check]] = {}
    for row in unvoided:
        question = (row.context.owner_id, row.policy_id, row.applies_to)
        if question not in checked:
            checked[question] = checks_of(reader_of(row.context), row.policy, row.applies_to, now)
        obstacles = decision.unmet(checked[question])
        if not freshness[row.context_id].current:
            obstacles.append(decision.OUTDATED)
        if row.policy_id not in in_force:
            obstacles.append(decision.POLICY_CHANGED)
        found[row.id] = checked[question], obstacles
    return found
