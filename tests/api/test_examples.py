"""The API reference's examples work as they stand."""

import json
from urllib.parse import urlencode

import pytest
from django.urls import reverse

from memoryapp.api.examples import AN_ID, BODIES, PARAMETERS
from memoryapp.jobs.worker import run_pending
from memoryapp.project.api_urls import ROUTES
from tests.api.openapi import operation
from tests.api.routes import TABLE
from tests.panel.visitors import Visitor
from tests.support.caller import Form
from tests.support.checks import rolled_back

# The examples that make what others name, in the order that a reader would try them.
MAKERS = (
    "POST /records",
    "POST /conversations/{conversation}/messages",
    "PUT /people/{handle}",
    "PUT /policies/{name}",
    "PUT /documents/{key}",
)


def own_ids(row, things):
    """The ids that a reader would put in, in order."""
    return {
        "POST /records/restore": [things.cleared],
        "POST /proposals/approve": [things.proposal],
        "POST /proposals/reject": [things.proposal],
        "POST /conflicts/settle": [things.rivals[0], *things.rivals],
        "POST /conflicts/keep-both": [pin["id"] for pin in things.unsure],
    }.get(str(row), [things.record])


def send(caller, schema, row, things):
    described = operation(schema, row)
    given = {place: {} for place in ("path", "query")}
    for parameter in described["parameters"]:
        if "example" in parameter:
            given[parameter["in"]][parameter["name"]] = parameter["example"]
    url = row.path.format(id=row.id and getattr(things, row.id), **given["path"]) + f"?{urlencode(given['query'])}"
    content = described.get("requestBody", {}).get("content")
    if not content:
        return caller.send(row.method, url)
    if row.form:
        fields = content["multipart/form-data"]["schema"]["properties"]
        form = {name: field["examples"][0] for name, field in fields.items() if "examples" in field}
        return caller.send(row.method, url, Form(**form, file=b"- I keep geese."))
    body = json.dumps(content["application/json"]["example"])
    for own in own_ids(row, things):
        body = body.replace(AN_ID, own, 1)
    return caller.send(row.method, url, json.loads(body))


def test_every_route_with_a_body_has_an_example():
    assert set(BODIES) == {str(route) for route in ROUTES if "body" in route.hints}


@pytest.mark.long
def test_every_example_is_taken(schema, things, admin, alice, app):
    admin.put("/people/alice", role="admin")
    for name in MAKERS:
        assert send(alice, schema, next(row for row in TABLE if str(row) == name), things).status_code < 300, name
    # Only a file of rows can be read another way.
    things.upload = alice.upload(b"text,date\nI keep geese.,3/4/2025")["id"]
    run_pending()
    wrong = []
    for row in (row for row in TABLE if str(row) in BODIES or row.method == "GET"):
        with rolled_back():
            caller = alice if "admin" in row.allowed else app.acting_for("alice")
            response = send(caller, schema, row, things)
            if response.status_code >= 400 and response.status_code != row.status:
                wrong.append((str(row), response.json()["detail"]))
    assert wrong == []


def test_it_begins_with_remembering_and_recalling(schema, alice):
    remember, recall = (item["post"] for item in list(schema["paths"].values())[:2])
    assert remember["tags"] == recall["tags"] == [schema["tags"][0]["name"]]
    saved = alice.post("/records", **remember["requestBody"]["content"]["application/json"]["example"])
    context = alice.post("/contexts", **recall["requestBody"]["content"]["application/json"]["example"])
    assert (context["records"][0]["id"], saved["purpose"]) == (saved["id"], PARAMETERS["purpose"])


def test_it_and_the_panel_link_to_each_other(schema, alice):
    assert f"[Keys]({reverse('panel:keys')})" in schema["info"]["description"]
    for page in ("keys", "connect"):
        assert 'href="/api/v1/docs"' in Visitor("alice").client.get(reverse(f"panel:{page}")).text
