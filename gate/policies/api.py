from datetime import datetime
from functools import partial
from typing import Any

from typing_extensions import TypedDict

from gate.inputs import NewPolicy
from gate.policies import queries
from gate.policies.publish import put_policy as put
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate

route = router("policies")


class Policy(TypedDict):
    name: str
    version: int
    purpose: str
    instructions: str
    rules: list[dict[str, Any]]
    required_qualifications: list[str]
    tools: list[dict[str, Any]]
    created_at: datetime


_policy = partial(shaped, Policy)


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
