import pytest

from tests.api.routes import things_of


@pytest.fixture
def things(alice, bob, app, admin, source, internet):
    return things_of(app.acting_for("alice"), admin, source)


@pytest.fixture
def schema(stranger):
    return stranger.get("/schema")
