"""How the rules, and an assessment, stand at a given moment."""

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
    """Each rule against the state with its key and exactly this subject. Nothing else is evidence."""
    scope = Scope.objects.get(tenant_id=policy.tenant_id, purpose=policy.purpose, owner=None)
    digests = filter(None, (normalise.key_digest(scope.id, rule["key"], applies_to) for rule in policy.rules))
    states = Record.objects.filter(scope=scope, kind=Kind.STATE, key_digest__in=in_ids(digests)).select_related("head")
    evidence = {
        record.current.key: Evidence(record.id, record.version, record.current.value, record.current.said_at)
        for record in usable(reader, list(states.order_by("updated_at")), now)
    }
    return [decision.check(rule, evidence.get(rule["key"]), now) for rule in policy.rules]


def reader_of(context: Context) -> Actor:
    """Whoever the context was made for, with their groups as they are now. A source key is in none."""
    return Actor(tenant_id=context.tenant_id, person=context.owner, via="session")


def recheck(assessment: Assessment, now: datetime) -> tuple[list[Check], list[Reason]]:
    """The rules again, and all that stands in the way now. To rely on the answer, hold the scope's lock."""
    return rechecks([assessment], now)[assessment.id]


def rechecks(assessments: Sequence[Assessment], now: datetime) -> dict[UUID, tuple[list[Check], list[Reason]]]:
    """The same for many. Evidence is read once for each reader, policy and subject."""
    standing = [each for each in assessments if not each.voided]
    freshness = freshness_of([each.context for each in standing], now) if standing else {}
    policies = Policy.objects.filter(id__in=in_ids(each.policy_id for each in standing))
    in_force = set(latest(policies).values_list("id", flat=True)) if standing else set()
    found: dict[UUID, tuple[list[Check], list[Reason]]] = {each.id: ([], [decision.OUTDATED]) for each in assessments}
    checked: dict[object, list[Check]] = {}
    for each in standing:
        question = (each.context.owner_id, each.policy_id, each.applies_to)
        if question not in checked:
            checked[question] = checks_of(reader_of(each.context), each.policy, each.applies_to, now)
        obstacles = decision.unmet(checked[question])
        if not freshness[each.context_id].current:
            obstacles.append(decision.OUTDATED)
        if each.policy_id not in in_force:
            obstacles.append(decision.POLICY_CHANGED)
        found[each.id] = checked[question], obstacles
    return found
