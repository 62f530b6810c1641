"""The queue folder that stands in for Redis on one machine."""

import pytest
from kombu import Connection, Queue

from benchmarks.fault_cluster import no_room
from memoryapp.project.broker import options


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "queue" / "messages"


@pytest.fixture
def queue(tmp_path):
    config = options("", tmp_path / "queue")
    transport = {"transport": config["broker_transport"], "transport_options": config["broker_transport_options"]}
    # With no exchange, as Celery sends. kombu binds a named one once a process, and so only in the first test's folder.
    with Connection(**transport) as broker, broker.SimpleQueue(Queue("jobs", routing_key="jobs")) as queue:
        yield queue


def test_unfinished_and_damaged_messages_are_passed_over(queue, folder):
    (folder / "0_unfinished.draft").write_text('{"bo')
    (folder / "0_damaged.jobs.msg").write_text("")
    for job in ("first", "second"):
        queue.put(job)
    assert [queue.get_nowait().payload for _ in range(2)] == ["first", "second"]
    assert [path.name for path in folder.iterdir()] == ["0_unfinished.draft"]


def test_a_full_disk_leaves_no_empty_message(queue, folder):
    with no_room(), pytest.raises(OSError, match="too large"):
        queue.put("lost")
    assert list(folder.iterdir()) == []
    queue.put("sent")
    assert queue.get_nowait().payload == "sent"
