"""Slow work of one sort delays no other."""

import asyncio
import socket
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.jobs import lanes, queue, worker
from memoryapp.jobs.fairness import FairQueue, Whose
from memoryapp.models import Job, Scope
from tests.support.servers import eventually


def test_work_that_is_sent_again_while_it_waits_is_done_once(caplog):
    release, ended, done = threading.Event(), threading.Event(), []

    def fail():
        raise KeyError

    with lanes.running():
        lanes.run("sweep", release.wait)
        lanes.run("sweep", fail)
        for job in (1, 2, 1, 1):
            lanes.run("sweep", done.append, job)
        lanes.run("sweep", ended.set)
        release.set()
        assert ended.wait(30)
    assert done == [1, 2] and "The task fail failed" in caplog.text


def test_tenants_take_turns_and_so_do_their_people():
    waiting, order = FairQueue(most_each=1), []
    for work in ("ax1", "ax2", "ax3", "ay1", "bz1", "bz2"):
        waiting.add(Whose(*work[:2]), work)
    while work := waiting.start():
        order.append(work)
        waiting.end(Whose(*work[:2]))
    assert order == ["ax1", "bz1", "ay1", "bz2", "ax2", "ax3"]


@pytest.mark.parametrize("lane", ["jobs", "imports"])
def test_one_tenant_cannot_take_every_thread(lane):
    release, served = threading.Event(), threading.Event()
    with lanes.running():
        for job in range(10):
            lanes.run(lane, lambda _: release.wait(), job, whose=Whose("busy", job))
        lanes.run(lane, served.set, whose=Whose("other"))
        in_time = served.wait(30)
        release.set()
    assert in_time


def test_work_that_waits_on_the_network_holds_no_thread_and_is_finished_at_the_end():
    answered, waiting, ended = asyncio.Event(), [], []

    async def answer():
        answered.set()

    def silent(number):
        waiting.append(number)
        ended.append((yield answered.wait()))

    def prompt():
        yield answer()

    with lanes.running():
        for number in range(200):
            lanes.run("webhooks", silent, number, whose=Whose(number))
        eventually(lambda: len(waiting) == 200, "all to be waiting")
        lanes.run("webhooks", prompt)
        eventually(answered.is_set, "the prompt one")
    assert ended == [True] * 200


def test_a_large_import_has_a_lane_of_its_own(alice):
    alice.remember("I keep bees.")
    scope = Scope.objects.get(owner__isnull=False)
    jobs = [queue.enqueue(scope, "import", timezone.now(), size=size) for size in (12, lanes.LARGE_IMPORT_BYTES + 1)]
    whose = Whose(scope.tenant_id, scope.owner_id)
    assert [lanes.place_of(job.id) for job in jobs] == [("jobs", whose), ("imports", whose)]


def test_a_backlog_does_not_keep_the_sweep_from_another_tenants_job(alice, cedar_alice, monkeypatch):
    sent, now = [], timezone.now()
    busy, other = (Scope.objects.get(records=each.remember("I keep bees.")["id"]) for each in (alice, cedar_alice))
    Job.objects.all().delete()
    for _ in range(3):
        queue.enqueue(busy, "repair", now - timedelta(hours=1))
    lost = queue.enqueue(other, "repair", now - timedelta(minutes=1))
    monkeypatch.setattr(worker, "SENT_A_SWEEP", 2)
    monkeypatch.setattr(queue, "dispatch", lambda job_id: sent.append(job_id) or True)
    assert worker.sweep(now) == 2 and lost.id in sent


@pytest.mark.long
def test_silent_receivers_delay_no_other(service, receiver):
    client = service.start(WEBHOOK_NETWORKS="127.0.0.1").api(service.key(role="admin"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        *quiet, heard = (client.post("/webhooks", json={"url": url}).json() for url in [address] * 12 + [receiver.url])
        tests = [client.post(f"/webhooks/{hook['id']}/test").json() for hook in quiet]
        held = [silent.accept()[0] for _ in quiet]
        client.post(f"/webhooks/{heard['id']}/test")
        eventually(lambda: receiver.got, "the webhook")
        assert [client.get(f"/deliveries/{test['id']}").json()["attempts"] for test in tests] == [0] * 12
        for connection in held:
            connection.close()


@pytest.mark.long
@pytest.mark.parametrize("broker", ["files", "redis"])
def test_model_calls_that_hang_delay_no_webhook_tick_or_other_job(service, provider, receiver, broker, request):
    if broker == "redis":
        service.settings["BROKER_URL"] = request.getfixturevalue("redis_url")
    provider.will_hang()
    model = {"LLM_PROVIDER": "compatible", "COMPATIBLE_URL": provider.endpoints["compatible"]["url"], "LLM_THREADS": 3}
    client = service.start(WEBHOOK_NETWORKS="127.0.0.1", **model).api(service.key(role="admin"))
    hook = client.post("/webhooks", json={"url": receiver.url, "events": ["record.erased"]}).json()
    fact = client.post("/records", json={"purpose": "home", "text": "I keep bees."}).json()
    for _ in range(20):
        asked = client.post("/summaries", json={"purpose": "home", "records": [fact["id"]]}).json()
    eventually(lambda: len(provider.requests) == 3, "the model's threads to be taken")
    assert client.post(f"/webhooks/{hook['id']}/test").is_success
    eventually(lambda: receiver.got, "the webhook")
    # No message is sent for this one, so only the sweep can start it.
    scope, now = Job.objects.get(id=asked["job"]).scope, timezone.now()
    lost = Job.objects.create(scope=scope, kind="repair", epoch=scope.epoch, created_at=now, due_at=now)
    eventually(lambda: Job.objects.filter(id=lost.id, status="done").exists(), "the sweep")
    assert len(provider.requests) == 3
    provider.will_send({}, 400)
    provider.closing.set()
