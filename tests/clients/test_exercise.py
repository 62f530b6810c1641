"""One exercise through every way into Wellkept. Each route_*.py beside this file is one of them."""

from importlib import import_module
from pathlib import Path

import pytest
from wellkept import Client
from wellkept.errors import NotFound

from memoryapp.search import indexes

ROUTES = sorted(path.stem.removeprefix("route_") for path in Path(__file__).parent.glob("route_*.py"))
MARKS = {"typescript": pytest.mark.long}
WRONG, RIGHT = "The workshop is on Thursday.", "The workshop is on Friday."
SUMMARY, LATER = "The workshop is on Thursday, as planned.", "The workshop is in Porto."
QUERY = "When and where is the workshop?"


def refusal(action, *arguments):
    """What the route says in refusing. Each framework has exceptions of its own."""
    with pytest.raises(Exception) as raised:
        action(*arguments)
    assert not isinstance(raised.value, AttributeError | NameError | TypeError), "The route itself is broken."
    return f"{raised.typename} {raised.value}".lower()


@pytest.mark.parametrize("name", [pytest.param(name, marks=MARKS.get(name, ())) for name in ROUTES])
def test_correct_restart_pause_and_erase(name, live, monkeypatch):
    route_for = import_module(f"tests.clients.route_{name}").Route
    route, alice = route_for(live, "alice"), Client(live.url, live.key("alice"))

    report = route.store(WRONG)
    stored = alice.get(report)
    purpose = stored["purpose"]
    source = {"id": report, "version": stored["version"]}
    summary = alice.remember(SUMMARY, purpose=purpose, kind="summary", depends_on=[source])["id"]
    assert WRONG in route.recalled(QUERY)
    assert SUMMARY in alice.recall(QUERY, purpose=purpose)["text"]

    def assert_only_the_correction_is_recalled():
        for recalled in (route.recalled(QUERY), alice.recall(QUERY, purpose=purpose)["text"]):
            assert RIGHT in recalled
            assert "Thursday" not in recalled

    route.correct(report, RIGHT)
    assert_only_the_correction_is_recalled()
    # The server shares this process, so its search indexes would outlive the restart.
    monkeypatch.setattr(indexes, "_cache", indexes._Cache())
    live.restart()
    route = route_for(live, "alice")
    assert_only_the_correction_is_recalled()
    assert alice.get(summary)["status"] == "stale"

    alice.request("PATCH", "/me", json={"recall_paused": True})
    assert "Friday" not in route.recalled(QUERY)
    alice.request("PATCH", "/me", json={"recall_paused": False, "capture_paused": True})
    assert "paused" in refusal(route.store, LATER)
    assert RIGHT in route.recalled(QUERY)
    alice.request("PATCH", "/me", json={"capture_paused": False})
    assert list(alice.pages("/records", q="Porto")) == list(alice.pages("/proposals")) == []

    bob = route_for(live, "bob")
    assert bob.read(report) is None
    assert "Friday" not in bob.recalled(QUERY)
    assert "friday" not in refusal(bob.correct, report, LATER) + refusal(bob.erase, report)
    assert RIGHT in route.read(report)

    route.erase(report)
    assert route.read(report) is None
    assert not any(day in route.recalled(QUERY) for day in ("Thursday", "Friday"))
    for erased in (report, summary):
        with pytest.raises(NotFound):
            alice.get(erased)
