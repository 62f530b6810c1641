from collections.abc import Mapping
from datetime import datetime

from accounts.actor import Actor
from accounts.inputs import parse
from accounts.locks import lock
from gate.models import Policy
from gate.rules.inputs import NewPolicy, PolicyName
from memoryapp.operations import audit
from memoryapp.operations.drafting import refuse_credentials
from memoryapp.operations.locking import locked_places
from memoryapp.queries.scopes import Place
from memoryapp.rules.sameness import digest


def put_policy(*, actor: Actor, name: str, new: NewPolicy, now: datetime) -> Policy:
    return put_policies(actor=actor, policies={name: new}, now=now)[0]


def put_policies(*, actor: Actor, policies: Mapping[str, NewPolicy], now: datetime) -> list[Policy]:
    """Make the next version of each that differs from its latest, all or none."""
    actor.require_admin()
    for name, new in policies.items():
        parse(PolicyName, {"name": name})
        refuse_credentials(new)
    with locked_places(actor, {actor.purpose(new.purpose): True for new in policies.values()}) as places:
        lock("policies", actor.tenant_id)
        return [_put(actor, places[actor.purpose(new.purpose)], name, new, now) for name, new in policies.items()]


def _put(actor: Actor, place: Place, name: str, new: NewPolicy, now: datetime) -> Policy:
    scope = place.scope(shared=True)
    content = new.model_dump() | {
        "purpose": scope.purpose,
        "rules": [{field: value for field, value in rule if value is not None} for rule in new.rules],
    }
    last = Policy.objects.filter(tenant_id=actor.tenant_id, name=name).order_by("version").last()
    if last:
        actor.purpose(last.purpose)
        if digest(content) == digest({field: getattr(last, field) for field in content}):
            return last
    version = last.version + 1 if last else 1
    policy = Policy.objects.create(
        tenant_id=actor.tenant_id, name=name, version=version, editor=actor.person, created_at=now, **content
    )
    audit.log(actor, "policy.put", scope, now, subject=policy.id)
    return policy
