"""Slow work of one sort delays no other."""

import threading

import pytest
from django.utils import timezone

from memoryapp.jobs import lanes
from memoryapp.models import Job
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
