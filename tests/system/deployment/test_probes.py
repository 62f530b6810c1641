"""/readyz, /metrics and the admin's System page."""

import re
from datetime import timedelta
from uuid import uuid4

import httpx
import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from memoryapp.activity import usage
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job
from memoryapp.system.installation import report_in, sign_off
from tests.panel.visitors import Visitor, words
from tests.support.caller import Caller
from tests.support.servers import PATIENCE_SECONDS, eventually

pytestmark = [pytest.mark.django_db, pytest.mark.real_model]

TOKEN = "a-token-for-prometheus"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(autouse=True)
def with_metrics(settings):
    settings.METRICS_TOKEN = TOKEN


def no_database():
    def refuse(*_):
        raise OperationalError

    return connection.execute_wrapper(refuse)


def samples(response):
    assert response.status_code == 200
    found = (sample for family in text_string_to_metric_families(response.text) for sample in family.samples)
    return {" ".join([each.name.removeprefix("wellkept_"), *each.labels.values()]): each.value for each in found}


def ask_for_summary(caller):
    return caller.post("/summaries", purpose="release", records=[caller.remember(f"Fact {uuid4()}")["id"]])["job"]


def test_ready_needs_the_database_and_every_migration(client):
    def status():
        response = client.get("/readyz", HTTP_HOST="192.0.2.7")
        return response.status_code, response.json()["status"]

    assert status() == (200, "ready")
    with no_database():
        assert status() == (503, "database_unavailable")
    MigrationRecorder(connection).record_applied("memoryapp", "9999_of_a_newer_version")
    assert status() == (200, "ready")
    MigrationRecorder(connection).record_unapplied("memoryapp", "0002_webhooks")
    assert status() == (503, "migrations_pending")


def test_ready_says_whether_the_model_is_loaded(client, settings, tmp_path):
    assert client.get("/readyz").json() == {"status": "ready", "search": "hybrid"}
    settings.EMBEDDING_MODEL = str(tmp_path)
    assert client.get("/readyz").json() == {"status": "ready", "search": "keywords"}
    assert samples(client.get("/metrics", headers=BEARER))["embedder_up"] == 0


def test_metrics_open_only_to_their_own_token(client, admin, settings):
    others = ({}, admin.headers, {"Authorization": "Bearer é"}, {"Authorization": TOKEN})
    assert {client.get("/metrics", headers=headers).status_code for headers in others} == {401}
    assert client.get("/metrics?only=all", headers=BEARER).status_code == 400
    settings.METRICS_TOKEN = ""
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


def test_metrics_count_the_work_of_every_tenant(client, alice, cedar_alice, django_assert_num_queries):
    alice.batch("One.", "Two.", "Three.")
    Job.objects.filter(id=ask_for_summary(cedar_alice)).update(status="failed")
    Job.objects.update(created_at=timezone.now() - timedelta(hours=1))
    report_in(uuid4(), timezone.now())
    shared = samples(client.get("/metrics?only=shared", headers=BEARER))
    assert shared.pop("oldest_job_seconds") >= 3600
    jobs = {"jobs queued": 1, "jobs running": 0, "jobs failed": 1}
    reviews = {"waiting_proposals": 0, "oldest_proposal_seconds": 0}
    assert shared.pop("stuck_changes") == 0
    assert shared == jobs | reviews | {"database_up": 1, "workers": 1, "unembedded_records": 3, "unsent_webhooks": 0}

    run_pending()
    after = samples(client.get("/metrics", headers=BEARER))
    assert [after[name] for name in ("jobs queued", "oldest_job_seconds", "unembedded_records")] == [0, 0, 0]
    with django_assert_num_queries(0):
        assert "search_cache_bytes" in samples(client.get("/metrics?only=process", headers=BEARER))
    with no_database():
        without = samples(client.get("/metrics", headers=BEARER))
    assert (without["database_up"], "workers" in without, "embedder_up" in without) == (0, False, True)


def test_metrics_count_use_without_naming_anyone(client, admin, alice, agent, provider, settings, monkeypatch):
    monkeypatch.setattr(usage, "_named", set())
    monkeypatch.setattr(usage, "MOST_APPLICATIONS", 1)
    first, second = (admin.post("/keys", kind="app", name="Quokka") for _ in range(2))
    alice.remember("I keep bees.")
    for key, purpose in ((first, "release"), (first, "travel"), (first, "travel"), (second, "travel")):
        Caller(key["key"]).acting_for("alice").recall("bees", purpose=purpose)
    agent.remember("Friday is confirmed.")
    settings.LLM_PROVIDER, settings.LLM_MODEL = "compatible", "stub"
    provider.will_say("Nothing.")
    ask_for_summary(alice)
    run_pending()
    answer = client.get("/metrics", headers=BEARER)
    found, one = samples(answer), first["id"]
    named = (f"application_calls_total {one}", f"recalls_total {one} found", f"recalls_total {one} empty")
    assert [found[name] for name in named] == [3, 1, 2] and found["recalls_total other empty"] >= 1
    assert found["model_tokens_total summarise output compatible"] == 30 * len(provider.requests)
    assert found["waiting_proposals"] == 1
    assert not re.search(f"alice|quokka|{second['id']}", answer.text, re.IGNORECASE)


def test_requests_are_counted_by_pattern(live):
    counted, timed = "requests_total GET /api/v1/records/<str:id> 404", "request_seconds_count POST /api/v1/contexts"
    headers = {"Authorization": f"Bearer {live.key()}"}
    with httpx.Client(base_url=live.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as web:
        before, ids = samples(web.get("/metrics", headers=BEARER)), [str(uuid4()) for _ in range(3)]
        for unknown in ids:
            web.get(f"/api/v1/records/{unknown}")
        web.post("/api/v1/records", json={"purpose": "home", "text": "I live in Leeds."})
        web.post("/api/v1/contexts", json={"purpose": "home", "query": "Leeds"})
        eventually(lambda: samples(web.get("/metrics", headers=BEARER)).get(timed, 0) > before.get(timed, 0), timed)
        after = samples(web.get("/metrics", headers=BEARER))
    assert after[counted] - before.get(counted, 0) == 3
    assert after["search_cache_bytes"] > 0
    assert not [name for name in after if ids[0] in name or "alice" in name]


def test_an_admin_sees_their_own_tenants_work_and_whether_a_worker_runs(admin, alice, cedar_alice):
    def state():
        return admin.get("/system")["state"], words(visitor.opens("system"))

    visitor, worker, now = Visitor("admin", "admin"), uuid4(), timezone.now()
    report_in(worker, now - timedelta(minutes=2))
    name, page = state()
    assert (name, "Not running" in page) == ("stopped", True)

    report_in(worker, now)
    quiet = admin.get("/system")
    report_in(another := uuid4(), now)
    for status in ("queued", "running", "failed"):
        Job.objects.filter(id=ask_for_summary(cedar_alice)).update(status=status)
    nothing = {"queued": 0, "running": 0, "failed": 0, "oldest_at": None}
    assert (
        admin.get("/system")
        == quiet
        == {
            "state": "idle",
            "worker_running": True,
            "jobs": nothing,
            "deliveries": nothing,
            "changes": nothing,
            "judge": "ready",
            "embedder": "ready",
        }
    )

    waiting = Job.objects.filter(id=ask_for_summary(alice))
    name, page = state()
    assert (name, "1 job waiting" in page, "0 jobs failed" in page) == ("working", True, True)
    waiting.update(created_at=now - timedelta(minutes=6))
    name, page = state()
    assert (name, "longer than usual" in page) == ("behind", True)
    for each in (worker, another):
        sign_off(each)
    assert not admin.get("/system")["worker_running"]


def test_the_icon_that_browsers_ask_for_is_there(client):
    response = client.get("/favicon.ico", follow=True)
    assert (response.status_code, response["Content-Type"]) == (200, "image/svg+xml")
    assert b"<svg" in response.getvalue()
