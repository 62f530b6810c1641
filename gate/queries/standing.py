"""How the rules, and an assessment, stand at a given moment."""

from datetime import datetime

from accounts.actor import Actor
from gate.models import Assessment, Policy
from gate.queries.policies import latest
from gate.rules import decision
from gate.rules.decision import Check, Evidence, Reason
from memoryapp.models import Context, Record, Scope
from memoryapp.models.base import among
from memoryapp.queries.currency import currencies
from memoryapp.queries.usability import usable
from memoryapp.rules import sameness
from memoryapp.rules.vocabulary import Kind


def checks_of(reader: Actor, policy: Policy, applies_to: str | None, now: datetime) -> list[Check]:
    """Each rule against the state with its key and exactly this subject. Nothing else is evidence."""
    scope = Scope.objects.get(tenant_id=policy.tenant_id, purpose=policy.purpose, owner=None)
    slots = filter(None, (sameness.slot(scope.id, rule["key"], applies_to) for rule in policy.rules))
    states = Record.objects.filter(scope=scope, kind=Kind.STATE, slot__in=among(slots)).select_related("head")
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
    context, policy = assessment.context, assessment.policy
    if assessment.voided:
        return [], [decision.OUTDATED]
    checks = checks_of(reader_of(context), policy, assessment.applies_to, now)
    obstacles = decision.unmet(checks)
    if not currencies([context], now)[context.id].current:
        obstacles.append(decision.OUTDATED)
    if not latest(Policy.objects.filter(id=policy.id)).exists():
        obstacles.append(decision.POLICY_CHANGED)
    return checks, obstacles
