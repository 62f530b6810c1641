"""The OpenAPI schema says what the routes really take and give."""

import re

import pytest
from jsonschema import Draft202012Validator

from memoryapp.project.api_urls import ROUTES
from tests.api.openapi import body_shape, faults, operation
from tests.api.routes import TABLE
from tests.support.checks import pins, rolled_back


def assert_documented(schema, row, response):
    answers = operation(schema, row)["responses"]
    status = str(response.status_code)
    documented = answers.get(status) or (answers.get("4XX") or answers["default"] if status >= "400" else None)
    assert documented, f"{row} answered {status}"
    if response.streaming:
        assert response["Content-Type"].partition(";")[0] in documented["content"]
    elif response.content:
        assert faults(schema, documented["content"][response["Content-Type"]]["schema"], response.json()) == [], str(
            row
        )


def row_of(name):
    return next(row for row in TABLE if str(row) == name)


def test_it_lists_every_route_with_a_name_of_its_own(schema):
    found = {(method.upper(), path): each for path, item in schema["paths"].items() for method, each in item.items()}
    assert set(found) == {(route.method, f"/api/v1{route.path}") for route in ROUTES}
    assert len({each["operationId"] for each in found.values()}) == len(ROUTES)
    for (_, path), each in found.items():
        in_path = [parameter["name"] for parameter in each.get("parameters", []) if parameter["in"] == "path"]
        assert in_path == re.findall(r"{(\w+)}", path)


def test_no_content_is_never_said_to_have_a_body(schema):
    assert [str(row) for row in TABLE if "content" in operation(schema, row)["responses"].get("204", {})] == []


def test_its_shapes_are_valid_and_every_reference_resolves(schema):
    shapes = schema["components"]["schemas"]
    for shape in shapes.values():
        Draft202012Validator.check_schema(shape)
    assert set(re.findall(r"'\$ref': '([^']+)'", repr(schema))) <= {f"#/components/schemas/{name}" for name in shapes}


def test_real_requests_answers_and_refusals_fit_it(schema, things, admin, alice, app, stranger):
    admin.put("/people/alice", role="admin", groups=["hr"])
    for row in TABLE:
        if row.body:
            assert faults(schema, body_shape(schema, row), row.example(things)) == [], str(row)
        for caller in (alice, app.acting_for("alice"), app, stranger):
            with rolled_back():
                assert_documented(schema, row, caller.send(row.method, row.url(things), row.example(things)))


@pytest.mark.parametrize("name", ["POST /records", "POST /records/{id}/corrections"])
def test_a_twin_and_a_proposal_fit_it(name, schema, things, agent):
    row = row_of(name)
    for _ in range(2):
        assert_documented(schema, row, agent.send(row.method, row.url(things), row.example(things)))


def test_a_full_context_fits_it_as_its_owner_and_as_staff_see_it(schema, alice, staff, source):
    alice.remember("Load is fine.", depends_on=pins(source.state("Load.", key="load", value={"passed": True})))
    alice.batch("Notify by email.", "Notify by text.", key="notify")
    alice.remember("I am away.", expires_at="2001-01-01T00:00:00Z")
    context = alice.recall()
    assert context["conflicts"] and context["omitted"]
    for viewer in (alice, staff):
        assert_documented(schema, row_of("GET /contexts/{id}"), viewer.send("GET", f"/contexts/{context['id']}"))
