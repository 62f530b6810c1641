"""Two web processes and a worker on PostgreSQL and Redis, each with a data folder of its own."""

import json
import re
import secrets
from contextlib import ExitStack
from itertools import cycle
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest

from memoryapp.ledger import file as ledger_file
from tests.support.servers import PATIENCE_SECONDS, eventually, postgresql
from tests.support.service import Installation
from tests.system.deployment.conftest import once

WORD, TOKEN, PUBLIC = "zqxquokka", "a-token-for-prometheus", "https://memory.example.com"
EMAIL = "ines@example.com"


class Balancer:
    """A browser behind a TLS proxy that sends each request to the next web process."""

    def __init__(self, clients):
        self._clients, self._cookies = cycle(clients), {}

    def send(self, method, path, headers=None, **options):
        cookies = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        usual = {"Host": urlsplit(PUBLIC).netloc, "X-Forwarded-Proto": "https", "Origin": PUBLIC, "Cookie": cookies}
        response = next(self._clients).request(method, path, headers=usual | (headers or {}), **options)
        self._cookies |= response.cookies
        return response

    def submit(self, path, **form):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.send("GET", path).text)[1]
        return self.send("POST", path, data=form | {"csrfmiddlewaretoken": token})


@pytest.fixture
def cluster(redis_url, tmp_path_factory):
    """Everything starts at once on an empty database."""
    with ExitStack() as stack:
        shared = {"URL": PUBLIC, "HTTPS_ONLY": "true", "LOG_FORMAT": "json", "METRICS_TOKEN": TOKEN}
        shared |= {"SECRET_KEY": secrets.token_hex(32), "BROKER_URL": redis_url}
        shared["DATABASE_URL"] = f"postgres://wellkept@127.0.0.1:{stack.enter_context(postgresql())}/postgres"
        folders = []

        def launch(*arguments):
            machine = Installation(tmp_path_factory.mktemp("machine"))
            stack.callback(machine.close)
            folders.append(machine.folder)
            return machine.launch(*arguments, **shared)

        servers = [launch("serve", "--no-worker", "--port", "0") for _ in range(2)]
        worker = launch("worker")
        link = launch("add-user", "mesa", "ines", "--role", "admin", "--email", EMAIL).wait().output.strip()
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False}
        clients = [stack.enter_context(httpx.Client(base_url=address_of(each), **options)) for each in servers]
        yield SimpleNamespace(clients=clients, link=link, processes=[*servers, worker], folders=folders)


def address_of(server):
    def listening():
        assert server.status is None, server.errors
        return re.search(r"Listening on (127\.0\.0\.1):(\d+)", server.errors)

    return "http://{}:{}".format(*eventually(listening, "a web process").groups())


@once
@pytest.mark.long
def test_processes_that_share_no_disk_are_one_service(cluster):
    assert [client.get("/readyz").json()["status"] for client in cluster.clients] == ["ready", "ready"]

    # A link, a session and a CSRF token from one process hold in the other.
    browser = Balancer(cluster.clients)
    assert browser.submit(cluster.link.removeprefix(PUBLIC)).status_code == 302
    key = re.search(r"wk_\w+", browser.submit("/keys/new", kind="person", name="Own").text)[0]

    def api(method, path, headers=None, **options):
        response = browser.send(
            method, f"/api/v1{path}", {"Authorization": f"Bearer {key}"} | (headers or {}), **options
        )
        assert response.is_success, response.text
        return response.json()

    def on_both(ask):
        first, second = ask(), ask()
        assert first == second
        return first

    def recall():
        context = api("POST", "/contexts", json={"purpose": "home", "query": f"{WORD} bees hens"})
        return sorted((record["kind"], record["text"]) for record in context["records"])

    # A file goes to a web process and is read by a worker.
    upload = api("POST", "/imports", data={"purpose": "home"}, files={"file": f"- I keep {WORD} bees.\n".encode()})
    eventually(lambda: api("GET", f"/imports/{upload['id']}")["status"] != "reading", "the import")
    assert on_both(lambda: api("POST", f"/imports/{upload['id']}/accept", {"Idempotency-Key": "1"}))["created"] == 1
    [fact] = api("GET", "/records", params={"q": WORD})["results"]
    job = api("POST", "/summaries", json={"purpose": "home", "records": [fact["id"]]})["job"]
    summary = eventually(lambda: api("GET", f"/jobs/{job}")["record"], "the summary")

    # Each process has cached the scope, and sees the other's changes at once.
    assert [kind for kind, text in on_both(recall) if "bees" in text] == ["report", "summary"]
    api("POST", f"/records/{fact['id']}/corrections", json={"expected_version": 1, "text": f"I keep {WORD} hens."})
    assert "bees" not in repr([recall(), recall()])
    eventually(lambda: api("GET", f"/records/{summary}")["status"] == "active", "the rebuilt summary")
    assert [kind for kind, text in on_both(recall) if "hens" in text] == ["report", "summary"]
    assert "hens" in repr(on_both(lambda: api("GET", "/export")["records"]))
    receipt = api("DELETE", f"/records/{fact['id']}")
    assert on_both(recall) == []

    # A key's limit is for both processes together. A new minute can begin between the two requests.
    def two_requests_with_a_limit_of_one():
        limited = api("POST", "/keys", json={"kind": "person", "name": "Slow", "rate_limit": 1})["key"]
        return [browser.send("GET", "/api/v1/me", {"Authorization": f"Bearer {limited}"}).status_code for _ in range(2)]

    assert any(two_requests_with_a_limit_of_one() == [200, 429] for _ in range(2))

    # The throttle on the sign-in pages counts for both together. Asking for a reset is the try that hashes nothing.
    for turn in range(6):
        stranger = Balancer([cluster.clients[turn % 2]])
        assert stranger.submit("/account/password/reset/", email=EMAIL).status_code == (302 if turn < 5 else 429)

    def workers():
        text = cluster.clients[0].get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        return float(re.search(r"^wellkept_workers (\S+)", text, re.MULTILINE)[1])

    # Every machine has the erasure in its own ledger, whichever of them took the request.
    ledgers = [folder / "ledger.sqlite3" for folder in cluster.folders[: len(cluster.processes)]]
    eventually(lambda: all(receipt["id"] in repr(list(ledger_file.read(each))) for each in ledgers), "the ledgers")

    assert (workers(), api("GET", "/system")["worker_running"]) == (1, True)
    cluster.processes[-1].stop()
    assert (workers(), api("GET", "/system")["state"]) == (0, "stopped")

    for process in cluster.processes:
        assert (process.stop().status, process.output) == (0, "")
        errors = {line["message"] for line in map(json.loads, process.errors.splitlines()) if line["level"] == "error"}
        assert errors <= {"An email was not sent. Set WELLKEPT_EMAIL_URL."}
        private = (WORD, EMAIL, key, TOKEN, fact["id"], cluster.link.rpartition("/")[2], "/setup/", "/reset/key/")
        assert [each for each in private if each in process.errors] == []
    assert {path.name for folder in cluster.folders for path in folder.iterdir()} == {
        "installed",
        "ledger.sqlite3",
        "running.lock",
    }
    assert not any(WORD.encode() in each.read_bytes() for each in ledgers)
