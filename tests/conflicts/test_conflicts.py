"""Listing and settling a person's conflicts."""

import pytest

from tests.support.caller import refused


@pytest.fixture
def rivals(alice):
    return [alice.remember(f"Notify me by {way}.", key="notify.channel") for way in ("email", "text", "post")]


def settle(caller, keep, seen):
    expected = [{"id": each["id"], "version": each["version"]} for each in seen]
    return caller.post("/conflicts/settle", keep=keep["id"], expected=expected)


def test_settling_keeps_one_and_clears_the_others(alice, rivals):
    [conflict] = alice.get("/conflicts")["results"]
    assert conflict == {"purpose": "release", "key": "notify.channel", "applies_to": None, "records": rivals}
    assert settle(alice, rivals[1], rivals) == {"kept": rivals[1], "cleared": [rivals[0]["id"], rivals[2]["id"]]}
    assert [alice.read(each)["status"] for each in rivals] == ["cleared", "active", "cleared"]
    assert alice.recall("notify")["conflicts"] == alice.get("/conflicts")["results"] == []
    with refused(409, "no_conflict"):
        settle(alice, rivals[1], rivals)
    alice.restore(rivals[0])
    assert alice.get("/conflicts")["count"] == 1


@pytest.mark.parametrize(
    "second",
    [
        {"key": "other"},
        {"applies_to": "billing"},
        {"purpose": "travel"},
        {"value": "email"},
        {"valid_from": "2999-01-01T00:00:00Z"},
    ],
)
def test_what_is_no_conflict(alice, second):
    alice.remember("Notify me by email.", key="notify.channel", value="email")
    alice.remember("Write to me.", **{"key": "notify.channel", "value": "post"} | second)
    assert alice.get("/conflicts")["count"] == 0


def test_nothing_unseen_is_cleared(alice, rivals):
    with refused(409, "conflict_changed"):
        settle(alice, rivals[0], rivals[:2])
    alice.correct(rivals[2], "Notify me by phone.")
    with refused(409, "conflict_changed"):
        settle(alice, rivals[0], rivals)
    assert {alice.read(each)["status"] for each in rivals} == {"active"}


def test_the_one_kept_must_not_go_out_of_use_with_its_rival(alice):
    first = alice.remember("Notify me by email.", key="notify.channel")
    second = alice.remember("Notify me by text.", key="notify.channel", depends_on=[{"id": first["id"], "version": 1}])
    with refused(409, "rests_on_rival"):
        settle(alice, second, [first, second])
    assert alice.read(first)["status"] == "active"


def test_conflicts_are_the_persons_own(bob, admin, agent, rivals):
    for other in (bob, admin):
        assert other.get("/conflicts")["count"] == 0
        with refused(404):
            settle(other, rivals[0], rivals)
    with refused(403):
        agent.get("/conflicts")
    with refused(403):
        settle(agent, rivals[0], rivals)


def test_paging_and_the_purpose_filter(alice, rivals):
    for seat in ("window", "aisle"):
        alice.remember(f"I like the {seat}.", purpose="travel", key="seat")
    first = alice.get("/conflicts", limit=1)
    second = alice.call("GET", first["next"].partition("/api/v1")[2])
    assert [each["key"] for each in first["results"] + second["results"]] == ["seat", "notify.channel"]
    assert [each["key"] for each in alice.get("/conflicts", purpose="travel")["results"]] == ["seat"]
