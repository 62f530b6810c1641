"""What a person calls their purposes, chats, keys and files is shown to nobody else."""

import pytest
from django.test import Client

from accounts.models import Person
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job, Purpose
from memoryapp.project.panel_urls import urlpatterns
from tests.api.routes import TABLE
from tests.panel.visitors import BACKEND, url
from tests.support.caller import Caller, refused
from tests.support.checks import database

MARK = "quokka"


@pytest.fixture
def named(alice, bob, admin):
    """Alice makes a purpose by each way in, and gives everything that she can a telling name."""
    admin.put("/purposes/release")
    labels = {"tags": ["quokka-tag"], "key": "quokka-key", "applies_to": "quokka-subject"}
    alice.remember("I keep bees.", purpose="quokka-written", **labels)
    alice.remember("I keep hens.", tags=["quokka-tag"])
    alice.chat({"role": "user", "content": "I keep ducks."}, conversation="quokka chat", purpose="quokka-chat")
    alice.upload(b"- I keep geese.", purpose="quokka-import")
    alice.patch("/scopes/quokka-paused", capture_paused=True)
    key = alice.post("/keys", kind="agent", name="quokka helper", default_purpose="quokka-agent")["key"]
    Caller(key).post("/records", text="Alice keeps goats.")
    run_pending()
    Job.objects.filter(kind="import").update(status="failed", error="quokka.json is damaged.")
    purposes = ("quokka-written", "quokka-never-made", "release")
    return [Caller(key).recall("bees", purpose, conversation="quokka chat") for purpose in purposes]


def names(caller, path="/purposes"):
    return [row["purpose"] for row in caller.get(path)["results"]]


def test_no_route_shows_them_to_anyone_else(named, bob, admin):
    paths = [row.path for row in TABLE if row.method == "GET" and "{" not in row.path and row.path != "/export"]
    paths += [f"/contexts/{context['id']}" for context in named] + ["/activity?shared=true"]
    assert (admin.get("/contexts")["count"], "(private)" in names(admin, "/jobs")) == (3, True)
    assert [path for path in paths for other in (bob, admin) if MARK in other.send("GET", path).text] == []


@pytest.mark.long
def test_no_page_shows_them_to_anyone_else(named):
    pages = [url(pattern.name) for pattern in urlpatterns if not pattern.pattern.converters]
    pages += [url("context", context["id"]) for context in named] + [url("job", job.id) for job in Job.objects.all()]
    showing = {}
    for handle in ("alice", "bob", "admin"):
        browser = Client()
        browser.force_login(Person.objects.get(handle=handle), BACKEND)
        showing[handle] = [page for page in pages if MARK in browser.get(page).text]
    assert url("memory_add") in showing.pop("alice")
    assert showing == {"bob": [], "admin": []}


@pytest.mark.long
def test_a_right_guess_reads_like_a_wrong_one(named, bob, admin):
    def answers(other, purpose):
        gets = [f"/{name}?purpose={purpose}" for name in ("contexts", "jobs", "export")] + [f"/scopes/{purpose}"]
        found = [other.send("GET", path).text for path in gets]
        found += [other.send("POST", f"/scopes/{purpose}/{verb}").text for verb in ("clear", "erase")]
        found += [other.send("POST", "/holds", {"purpose": purpose, "reason": "Audit"}).text]
        return repr([found, other.recall(purpose=purpose)["warnings"], names(other, "/scopes")]).replace(purpose, "")

    for other in (bob, admin):
        assert answers(other, "quokka-written") == answers(other, "wombat")
    assert admin.get("/contexts", conversation="quokka chat")["count"] == 0


def test_a_grant_opens_the_names_of_what_it_covers(named, alice, staff):
    alice.post("/grants", context=named[0]["id"], handle="staff")
    [found] = staff.get("/contexts", purpose="quokka-written", conversation="quokka chat")["results"]
    assert (found["purpose"], found["conversation"]) == ("quokka-written", "quokka chat")


def test_a_purpose_is_the_organisations_once_an_admin_or_an_application_names_it(alice, bob, admin, app):
    for purpose in ("health", "support", "travel"):
        alice.remember("I keep bees.", purpose=purpose)
    app.acting_for("alice").patch("/scopes/health", capture_paused=True)
    assert names(admin) == []
    admin.put("/purposes/travel")
    app.acting_for("bob").remember("I keep hens.", purpose="support")
    assert names(admin) == ["support", "travel"]
    assert bob.get("/scopes/travel")["counts"]["active"] == 0


def test_the_purposes_in_an_export_stay_private_when_an_application_uploads_it(alice, admin, app):
    alice.remember("I keep bees.", purpose="health")
    alice.remember("I keep hens.", purpose="travel")
    export = b"".join(alice.send("GET", "/export").streaming_content)
    app.acting_for("bob").upload(export, purpose="travel")
    run_pending()
    assert (names(app.acting_for("bob"), "/scopes"), names(admin)) == (["health", "travel"], ["travel"])


def test_a_shared_record_shows_its_purpose_to_its_readers(alice, bob, admin, reviewer):
    admin.put("/people/alice", groups=["hr"])
    reviewer.reference("Ten posts go.", purpose="layoffs", readers=["hr"])
    assert alice.recall("posts", "layoffs")["records"]
    with refused(404):
        bob.get("/scopes/layoffs")


def test_a_private_name_goes_with_the_last_person_who_has_it(alice, bob, admin):
    alice.remember("I keep bees.", purpose="quokka")
    for person in (alice, bob):
        person.remember("I keep hens.", purpose="health")
    admin.delete("/people/alice")
    assert list(Purpose.objects.values_list("slug", flat=True)) == ["health"]
    assert MARK not in repr(database())
