"""Small starting points that tests of several features share."""

import pytest

from tests.api.routes import things_of

__all__ = ["desk", "reviewed", "schema", "things"]


@pytest.fixture
def things(alice, bob, app, admin, source, internet):
    return things_of(app.acting_for("alice"), admin, source)


@pytest.fixture
def schema(stranger):
    return stranger.get("/schema")


@pytest.fixture
def desk(alice):
    return alice.remember("Sits at desk 4.")


@pytest.fixture
def reviewed(admin):
    admin.put("/purposes/release", review_by="reviewers")
