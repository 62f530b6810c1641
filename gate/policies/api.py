from datetime import datetime
from typing import Any
from uuid import UUID

from typing_extensions import TypedDict

from gate import models
from gate.inputs import NewPolicy
from gate.policies import drafts, queries
from gate.policies.importing.inputs import NewDraft
from gate.policies.importing.reading import Provenance
from gate.policies.publish import put_policy as put
from memoryapp.api.idempotency import loads_by_id, shown
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate

route = router("policies")


class Policy(TypedDict):
    id: UUID
    name: str
    version: int
    purpose: str
    instructions: str
    provenance: Provenance | None
    rules: list[dict[str, Any]]
    required_qualifications: list[str]
    tools: list[dict[str, Any]]
    created_at: datetime


class PolicyDraft(TypedDict):
    id: UUID
    name: str
    instructions: str
    provenance: Provenance
    evaluation: drafts.Evaluation | None
    created_at: datetime


def _policy(row: models.Policy) -> Policy:
    return shown("policy", shaped(Policy, row))


def _draft(row: models.PolicyDraft) -> PolicyDraft:
    return shown("draft", shaped(PolicyDraft, row))


@loads_by_id("policy")
def _policy_again(call: Call, version_id: UUID) -> Policy:
    return _policy(queries.get_version(call.actor, version_id))


@route("PUT", "/policies/{name}")
def put_policy(call: Call, name: str, body: NewPolicy) -> Policy:
    """Make a policy, or its next version if the content differs. Admins only."""
    return _policy(put(actor=call.actor, name=name, new=body, now=call.now))


@route("GET", "/policies")
def list_policies(call: Call, query: Paging) -> Listing[Policy]:
    """The latest version of each policy that the caller may use."""
    return listing_of(call, paginate(queries.visible_policies(call.actor), query, ("name",)), _policy)


@route("GET", "/policies/{name}")
def get_policy(call: Call, name: str) -> Policy:
    """A policy's latest version."""
    return _policy(queries.get_policy(call.actor, name))


@route("GET", "/policies/{name}/versions")
def list_policy_versions(call: Call, name: str, query: Paging) -> Listing[Policy]:
    """Every version of a policy, newest first."""
    return listing_of(call, paginate(queries.versions_of(call.actor, name), query, ("-version",)), _policy)


@route("POST", "/policies/{name}/drafts", 201)
def import_policy_draft(call: Call, name: str, body: NewDraft) -> PolicyDraft:
    """Import a Fabric pattern or a PromptSource template as a draft of the instructions. Admins only."""
    return _draft(drafts.import_draft(actor=call.actor, name=name, new=body, now=call.now))


@route("GET", "/policies/{name}/drafts")
def list_policy_drafts(call: Call, name: str, query: Paging) -> Listing[PolicyDraft]:
    """A policy's drafts, newest first. Admins only."""
    return listing_of(call, paginate(drafts.drafts_of(call.actor, name), query, ("-created_at", "-id")), _draft)


@route("GET", "/policy-drafts/{id}")
@loads_by_id("draft")
def get_policy_draft(call: Call, id: UUID) -> PolicyDraft:
    """A draft, with what `wellkept eval --draft` last found. Admins only."""
    return _draft(drafts.get_draft(call.actor, id))


@route("POST", "/policy-drafts/{id}/adopt")
def adopt_policy_draft(call: Call, id: UUID, body: drafts.Adoption) -> Policy:
    """Make a draft the instructions of the policy's next version, once it has passed its comparison. Admins only."""
    return _policy(drafts.adopt_draft(actor=call.actor, draft_id=id, adoption=body, now=call.now))


@route("DELETE", "/policy-drafts/{id}", 204)
def discard_policy_draft(call: Call, id: UUID) -> None:
    """Discard a draft. Admins only."""
    drafts.discard_draft(actor=call.actor, draft_id=id)
