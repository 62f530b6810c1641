"""A group exists before anything names it."""

from tests.support.caller import refused
from tests.support.checks import nothing_changes


def test_a_group_that_does_not_exist_is_refused_wherever_it_is_named(admin, alice, source, cedar_admin):
    memo = source.reference("The cap is 5%.", key="cap")
    cedar_admin.post("/groups", name="sales")
    attempts = [
        ("groups", lambda: admin.put("/people/alice", groups=["hr", "sales"])),
        ("groups", lambda: admin.put("/people/newcomer", groups=["sales"])),
        ("readers", lambda: source.put("/documents/manual", purpose="new", text="Hello.", readers=["sales"])),
        ("readers", lambda: source.reference("The fee is 9.", readers=["sales"])),
        ("readers", lambda: source.reference("The cap is 6%.", key="cap", readers=["sales"])),
        ("readers", lambda: source.patch(f"/records/{memo['id']}", readers=["sales"])),
        ("group", lambda: alice.post("/grants", purpose="release", group="sales")),
    ]
    alice.get("/me")
    for field, attempt in attempts:
        with nothing_changes(), refused(400, "invalid", field) as problem:
            attempt()
        assert "sales" in problem["detail"]
    assert admin.post("/groups", name="sales") == admin.post("/groups", name="sales") == {"name": "sales"}
    for _, attempt in attempts:
        attempt()
