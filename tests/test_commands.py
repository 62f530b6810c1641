"""The `wellkept` command, run as real processes on a data folder of their own."""

import os
import re
import signal
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from kombu import Connection

from memoryapp.project import environment

WELLKEPT = [sys.executable, "-m", "memoryapp.project"]


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.servers = []

    def environment(self, settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("WELLKEPT_", "DJANGO_"))}
        settings = {"DATA_DIR": self.folder, "EMBEDDING_MODEL": "none"} | settings
        return inherited | {f"WELLKEPT_{name}": str(value) for name, value in settings.items()}

    def start(self, *arguments, **settings):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*WELLKEPT, *arguments], env=self.environment(settings), text=True, **pipes)

    def run(self, *arguments, **settings):
        process = self.start(*arguments, **settings)
        self.servers.append(process)
        return (*process.communicate(timeout=120), process.returncode)

    def serve(self, *arguments, **settings):
        server = self.start("serve", "--port", "0", *arguments, **settings)
        self.servers.append(server)
        first_line = server.stdout.readline()
        assert first_line, server.stderr.read()
        return server, re.search(r"http://\S+", first_line)[0]


@pytest.fixture
def installation(tmp_path):
    installation = Installation(tmp_path / "data")
    yield installation
    for server in installation.servers:
        server.kill()
        server.wait()


def refusal(result):
    output, errors, status = result
    assert (output, status) == ("", 1)
    assert len(errors.splitlines()) == 1, errors
    return errors


def api(url, key, **headers):
    headers |= {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}
    return httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=60, trust_env=False)


def wait_for_summary(client):
    record = client.post("/records", json={"purpose": "home", "text": "I live in Leeds."}).json()
    job = client.post("/summaries", json={"purpose": "home", "records": [record["id"]]}).json()["job"]
    deadline = time.monotonic() + 90
    while client.get(f"/jobs/{job}").json()["status"] != "done":
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "memory.example.com"),
        ("URL", "https://example.com/memory"),
        ("DATABASE_URL", "mysql://me:hunter2@localhost/db"),
        ("DATABASE_URL", "postgres://me:hunter2@localhost:port/db"),
        ("BROKER_URL", "amqp://me:hunter2@localhost"),
        ("EMAIL_URL", "localhost"),
        ("SECRET_KEY", "hunter2"),
        ("DATA_DIR", __file__),
    ],
)
def test_a_bad_setting_is_named_in_one_line(installation, name, value):
    message = refusal(installation.run("serve", **{name: value}))
    assert f"WELLKEPT_{name}" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serve --port 70000", "--port"),
        ("serve --dem", "--dem"),
        ("add-user mesa", "handle"),
        ("add-user mesa alice --role boss", "--role"),
        ("add-user mesa alice --email nowhere", "email"),
        ("serf", "serf"),
    ],
)
def test_a_bad_argument_is_named_in_one_line(installation, arguments, cause):
    assert cause in refusal(installation.run(*arguments.split()))


def test_a_busy_port_is_named_in_one_line(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}: Address already in use" in refusal(installation.run("serve", "--port", port))


def test_two_first_commands_at_once_share_one_private_installation(installation):
    commands = [installation.start("add-user", "mesa", handle, "--print-key") for handle in ("alice", "bob")]
    for command in commands:
        output, errors = command.communicate(timeout=120)
        assert re.fullmatch(r"wk_\w+\n", output), errors
    assert stat.S_IMODE(installation.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((installation.folder / "secret-key").stat().st_mode) == 0o600


def test_links_lead_to_the_port_in_use_and_stay_out_of_the_log(installation):
    server, url = installation.serve("--no-worker")
    link = installation.run("add-user", "mesa", "alice")[0].strip()
    with httpx.Client(trust_env=False) as browser:
        assert link.startswith(f"{url}/link/")
        assert browser.get(link).status_code == 200
        assert browser.post(link).status_code == 403
        assert browser.get(f"{url}/nowhere?q=heron").status_code == 404
    server.terminate()
    log = server.stdout.read() + server.stderr.read()
    assert f"{url}/setup/" in log
    assert link.rpartition("/")[2] not in log
    assert "heron" not in log


def test_a_chunked_body_is_read_and_a_dead_broker_fails_no_request(installation):
    key = installation.run("add-user", "mesa", "alice", "--print-key")[0]
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        _, url = installation.serve("--no-worker", BROKER_URL=f"redis://127.0.0.1:{unanswered.getsockname()[1]}/0")
        with api(url, key) as client:
            record = client.post("/records", content=iter([b'{"purpose": "home", ', b'"text": "Likes figs."}'])).json()
            assert record["text"] == "Likes figs."
            assert client.post("/summaries", json={"purpose": "home", "records": [record["id"]]}).status_code == 202
            assert client.post("/records", content=iter([b" " * 2**20] * 11)).status_code == 413


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_the_worker_ends_with_serve(installation, ending, status):
    key = installation.run("add-user", "mesa", "alice", "--print-key")[0]
    server, url = installation.serve()
    with api(url, key) as client:
        wait_for_summary(client)
    server.send_signal(ending)
    # The worker inherits the output pipes, so they close only when it has gone too.
    _, errors = server.communicate(timeout=60)
    assert server.returncode == status
    assert "Traceback" not in errors


def test_the_demo_keeps_apart_and_can_start_twice(installation):
    stories = []
    for _ in range(2):
        server, url = installation.serve("--demo", "--no-worker", DATABASE_URL="not ours", BROKER_URL="not ours")
        assert httpx.get(f"{url}/healthz", trust_env=False).status_code == 200
        greeting = "".join(
            iter(server.stdout.readline, "Start with Alice: correct the memory that the tests passed.\n")
        )
        assert greeting.count(f"{url}/link/") == 3
        with api(url, re.search(r"wk_\w+", greeting)[0], **{"X-On-Behalf-Of": "alice"}) as client:
            stories.append(client.get("/records", params={"purpose": "release"}).json()["results"])
            assert client.get("/contexts").json()["count"] >= 1
        server.terminate()
        server.wait(timeout=60)
    assert stories[0] == stories[1]
    assert any(record["kind"] == "summary" and "passed" in record["text"] for record in stories[0])
    assert [path.name for path in installation.folder.iterdir()] == ["demo"]


def test_the_file_broker_passes_over_unfinished_and_damaged_messages(tmp_path, monkeypatch):
    monkeypatch.delenv("WELLKEPT_BROKER_URL", raising=False)
    config = environment.broker(tmp_path)
    options = config["broker_transport_options"]
    with Connection(transport=config["broker_transport"], transport_options=options) as broker:
        queue = broker.SimpleQueue("jobs")
        folder = Path(options["data_folder_in"])
        (folder / "0_unfinished.draft").write_text('{"bo')
        (folder / "0_damaged.jobs.msg").write_text("")
        for job in ("first", "second"):
            queue.put(job)
        assert [queue.get_nowait().payload for _ in range(2)] == ["first", "second"]
        assert [path.name for path in folder.iterdir()] == ["0_unfinished.draft"]
