"""The standing cast. Each fixture is a Caller with a key of its own, in the tenant Mesa unless it says Cedar."""

import pytest
from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.people import add_person, teams_named
from tests.support.caller import Caller
from tests.support.embeddings import *  # noqa: F403
from tests.support.options import *  # noqa: F403
from tests.support.provider import *  # noqa: F403
from tests.support.servers import *  # noqa: F403
from tests.support.service import *  # noqa: F403
from tests.support.stories import *  # noqa: F403
from tests.support.webhooks import *  # noqa: F403

# Mesa has these wherever it has an admin.
GROUPS = ("finance", "floor", "hr", "legal", "support")


def person(handle, role=None, tenant="mesa"):
    @pytest.fixture
    def with_a_person_key(db):
        maker = Actor.of(add_person(tenant=tenant, handle=handle, role=role, now=timezone.now()))
        if (tenant, role) == ("mesa", "admin"):
            teams_named(maker.tenant_id, GROUPS)
        return Caller(create_key(actor=maker, new=NewKey(kind="person", name="Own"), now=timezone.now())[1])

    return with_a_person_key


alice, bob = person("alice"), person("bob")
staff, reviewer, admin = (person(role, role) for role in ("staff", "reviewer", "admin"))
cedar_alice, cedar_admin = person("alice", tenant="cedar"), person("admin", "admin", "cedar")


@pytest.fixture
def app(admin):
    return admin.new_key("app")


@pytest.fixture
def source(admin):
    return admin.new_key("source")


@pytest.fixture
def agent(alice):
    return alice.new_key("agent")


@pytest.fixture
def stranger(db):
    return Caller()
