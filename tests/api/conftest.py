import pytest

from tests.api.routes import things_of


@pytest.fixture
def things(alice, bob, app):
    return things_of(app.acting_for("alice"))


@pytest.fixture
def schema(stranger):
    return stranger.get("/schema")
