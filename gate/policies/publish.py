"""Publishing policies: one at a time, or from a TOML file with a table for each."""

import json
import tomllib
from collections.abc import Mapping
from datetime import datetime

from accounts.actor import Actor
from accounts.errors import Invalid, Problem
from accounts.inputs import parse
from accounts.locks import lock
from accounts.watching import watched
from gate.inputs import NewPolicy, PolicyName
from gate.models import Policy
from gate.policies.importing.reading import Provenance
from memoryapp.activity import log as activity
from memoryapp.ledger import log as ledger
from memoryapp.ledger import rows as ledger_rows
from memoryapp.records.prepare import refuse_credentials
from memoryapp.scopes.locks import locked_purposes
from memoryapp.scopes.names import set_up
from memoryapp.scopes.queries import ScopePair
from memoryapp.text.normalise import digest
from memoryapp.text.secrets import refuse_secrets

# What stands for a version that a restore lost. No evidence meets its rule, so the earlier version allows nothing more.
LOST_POLICY = {
    "instructions": "This version was lost when a backup was restored. Everything is held until you publish it again.",
    "rules": [{"key": "policy.published_again", "matches": {"not": {}}}],
}


def put_policy(*, actor: Actor, name: str, new: NewPolicy, now: datetime) -> Policy:
    return put_policies(actor=actor, policies={name: new}, now=now)[0]


def put_policies(*, actor: Actor, policies: Mapping[str, NewPolicy], now: datetime) -> list[Policy]:
    """Make the next version of each that differs from its latest, all or none."""
    actor.require_admin()
    for name, new in policies.items():
        parse(PolicyName, {"name": name})
        refuse_credentials(new)
    with locked_purposes(actor, {actor.purpose(new.purpose): True for new in policies.values()}) as pairs:
        lock("policies", actor.tenant_id)
        return [
            next_version(actor, pairs[actor.purpose(new.purpose)], name, new, now) for name, new in policies.items()
        ]


def next_version(
    actor: Actor, pair: ScopePair, name: str, new: NewPolicy, now: datetime, provenance: Provenance | None = None
) -> Policy:
    """Publish one policy, under its purpose's lock and the policies'. Unchanged instructions keep their provenance."""
    scope = pair.scope(shared=True)
    with watched(pair.settings, now):
        set_up(pair.settings)
    content = new.model_dump() | {
        "purpose": scope.purpose,
        "rules": [{field: value for field, value in rule if value is not None} for rule in new.rules],
    }
    last = Policy.objects.filter(tenant_id=actor.tenant_id, name=name).order_by("version").last()
    unchanged = last.provenance if last and last.instructions == new.instructions else None
    content["provenance"] = provenance or unchanged
    if last:
        actor.purpose(last.purpose)
        if digest(content) == digest({field: getattr(last, field) for field in content}):
            return last
    version = last.version + 1 if last else 1
    editor = actor.person if actor.is_own_doing else None
    policy = Policy.objects.create(
        tenant_id=actor.tenant_id, name=name, version=version, editor=editor, created_at=now, **content
    )
    if last:
        ledger.note_named(scope, now)
        ledger_rows.note_added(actor.tenant_id, now, policy)
    activity.log(actor, "policy.put", scope, now, subject=policy.id)
    return policy


def policies_in(content: bytes) -> dict[str, NewPolicy]:
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"file: This is not TOML in UTF-8: {error}", field="file") from None
    try:
        json.dumps(tables)
    except TypeError:
        raise Invalid("file: A state's value is JSON, so put each date or time in quotes.", field="file") from None
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise Invalid("file: Put each policy in a table under its name, such as [release].", field="file")
    policies = {}
    for name, table in tables.items():
        try:
            policies[parse(PolicyName, {"name": name}).name] = policy = parse(NewPolicy, table)
            if policy.purpose is None:
                raise Invalid("purpose: This field is required.")
            refuse_secrets(table)
        except Problem as problem:
            raise Invalid(f"Policy {name[:64]}: {problem.detail}", field="file") from None
    return policies
