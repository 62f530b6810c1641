"""The main job across real processes: a server that is killed, a Celery worker, and brokers that lose messages."""

import signal
import socket

import pytest
from django.utils import timezone

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job
from tests.support.servers import eventually

PASSED, FAILED = "The tests of build 41 passed.", "The tests of build 41 failed."


def post(client, path, **body):
    response = client.post(path, json=body)
    assert response.is_success, response.text
    return response.json()


def remember(client):
    return post(client, "/records", purpose="release", text=PASSED)["id"]


def ask_for_summary(client, source):
    return post(client, "/summaries", purpose="release", records=[source])["job"]


def result_of(client, job):
    eventually(lambda: client.get(f"/jobs/{job}").json()["status"] not in ("queued", "running"), "the job")
    ended = client.get(f"/jobs/{job}").json()
    assert ended["status"] == "done", ended
    return ended["record"]


def summarise_in_process(client, source):
    job = ask_for_summary(client, source)
    run_pending()
    return result_of(client, job)


def correct(client, record):
    return post(client, f"/records/{record}/corrections", expected_version=1, text=FAILED)


def recall(client):
    return post(client, "/contexts", purpose="release", query="tests of build 41")


def assert_rebuilt(client, fact, summary, digest):
    eventually(lambda: client.get(f"/records/{digest}").json()["status"] == "active", "the rebuilt summaries")
    context = recall(client)
    records = {record["id"]: record for record in context["records"]}
    assert {id: record["version"] for id, record in records.items()} == {fact: 2, summary: 2, digest: 2}
    assert all(FAILED in record["text"] for record in records.values())
    assert records[summary]["depends_on"] == [{"id": fact, "version": 2}]
    assert records[digest]["depends_on"] == [{"id": summary, "version": 2}]
    assert "passed" not in context["text"]


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.mark.long
def test_a_correction_needs_no_worker_and_survives_a_kill(service):
    client = service.start(worker=False).api(service.key())
    fact = remember(client)
    summary = summarise_in_process(client, fact)
    digest = summarise_in_process(client, summary)
    assert {record["id"] for record in recall(client)["records"]} == {fact, summary, digest}

    assert correct(client, fact)["invalidated"] == 2
    service.stop(signal.SIGKILL)
    service.start(worker=False)

    context = recall(client)
    assert [(record["id"], record["text"]) for record in context["records"]] == [(fact, FAILED)]
    assert {each["id"]: each["reason"] for each in context["omitted"]} == {summary: "stale", digest: "stale"}
    assert "passed" not in context["text"]

    service.launch("worker")
    assert_rebuilt(client, fact, summary, digest)


@pytest.mark.parametrize("broker", ["files", "redis"])
@pytest.mark.long
def test_the_worker_rebuilds_summaries_on_the_new_version(service, broker, request):
    if broker == "redis":
        service.settings["BROKER_URL"] = request.getfixturevalue("redis_url")
    client = service.start().api(service.key())
    fact = remember(client)
    summary = result_of(client, ask_for_summary(client, fact))
    digest = result_of(client, ask_for_summary(client, summary))
    correct(client, fact)
    assert "passed" not in recall(client)["text"]
    assert_rebuilt(client, fact, summary, digest)
    assert (service.folder / "queue").exists() == (broker == "files")
    assert service.stop().errors.splitlines()[1:] == []


@pytest.mark.long
def test_the_sweep_sends_the_jobs_that_a_broker_or_a_worker_lost(service):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        service.start(worker=False, BROKER_URL=f"redis://127.0.0.1:{unanswered.getsockname()[1]}/0")
        client = service.api(service.key())
        fact = remember(client)

        def lose(**state):
            job = ask_for_summary(client, fact)
            Job.objects.filter(id=job).update(due_at=timezone.now(), **state)
            return job

        abandoned = lose(status="running", attempts=1)
        service.launch("worker")
        assert result_of(client, abandoned)
        # The worker's first sweep is over, so only its schedule can find this one.
        assert result_of(client, lose())
    assert "The broker did not take job" in service.stop().errors
