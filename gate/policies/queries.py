from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from accounts.actor import Actor
from accounts.errors import Forbidden, or_not_found
from gate.models import Policy
from memoryapp.access.records import within_purposes


def check_may_use_gate(actor: Actor) -> None:
    actor.refuse_agent()
    actor.require_party()
    if actor.is_guest and actor.via == "link":
        raise Forbidden("Assessments show the shared memory, which a guest cannot browse.")


def latest(policies: QuerySet[Policy]) -> QuerySet[Policy]:
    newer = Policy.objects.filter(tenant=OuterRef("tenant"), name=OuterRef("name"), version__gt=OuterRef("version"))
    return policies.exclude(Exists(newer))


def _versions(actor: Actor) -> QuerySet[Policy]:
    check_may_use_gate(actor)
    policies = Policy.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id).select_related("editor")
    return policies.filter(name__in=actor.key.policies) if actor.is_source and actor.key else policies


def visible_policies(actor: Actor) -> QuerySet[Policy]:
    return latest(_versions(actor))


def get_policy(actor: Actor, name: str) -> Policy:
    if actor.is_source and actor.key and name not in actor.key.policies:
        raise Forbidden("This key does not list that policy.", field="policy")
    return or_not_found(visible_policies(actor).filter(name=name).first(), "policy")


def get_version(actor: Actor, version_id: UUID) -> Policy:
    return or_not_found(_versions(actor).filter(id=version_id).first(), "policy")


def versions_of(actor: Actor, name: str) -> QuerySet[Policy]:
    return _versions(actor).filter(name=get_policy(actor, name).name).order_by("-version")
