"""What a person may not read costs them nothing in another purpose. The cost is counted in SQLite's own steps."""

import pytest
from django.db import connection

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite counts its steps.")


def steps(work):
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 10)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(counted)


def test_hidden_records_cost_nothing_elsewhere(alice, admin):
    admin.remember("The canteen serves tea.", purpose="home", shared=True)
    tea = alice.remember("I drink tea.", purpose="home")
    works = {
        "recall": lambda: alice.post("/contexts", purpose="home", query="tea"),
        "record": lambda: alice.get(f"/records/{tea['id']}"),
        "list": lambda: alice.get("/records", purpose="home", q="tea"),
        "proposals": lambda: alice.get("/proposals"),
    }

    def hide(numbers):
        admin.batch(*(f"Salary band {number}." for number in numbers), purpose="pay", shared=True, readers=["hr"])
        for work in works.values():
            work()
        return {name: steps(work) for name, work in works.items()}

    few, many = hide(range(2)), hide(range(2, 200))
    assert {name: cost for name, cost in many.items() if cost > 1.1 * few[name] + 5} == {}, few
