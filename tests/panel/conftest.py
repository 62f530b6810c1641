from types import SimpleNamespace

import pytest

from accounts.people import teams_named
from memoryapp.jobs.worker import run_pending
from tests.panel.visitors import Visitor


@pytest.fixture(autouse=True)
def keyword_search(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def alice(db):
    return Visitor("alice")


@pytest.fixture
def morgan(db):
    admin = Visitor("morgan", "admin")
    teams_named(admin.person.tenant_id, ["hr", "sales"])
    return admin


@pytest.fixture
def story(alice):
    """Alice said that the tests passed. A summary rests on that, and an answer on both."""
    passed = alice.says("The tests of build 41 passed.")
    job = alice.summarises(passed, alice.says("Shipping is on Thursday."))
    run_pending()
    job.refresh_from_db()
    return SimpleNamespace(passed=passed, job=job, summary=job.record, context=alice.asks("Did the tests pass?"))
