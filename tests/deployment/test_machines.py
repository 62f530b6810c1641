"""Two web processes and two workers on PostgreSQL and Redis, each with a data folder of its own."""

import json
import re
import secrets
from contextlib import ExitStack
from itertools import cycle
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest

from tests.deployment.conftest import once
from tests.support.servers import PATIENCE_SECONDS, eventually, postgresql
from tests.support.service import Installation

WORD, TOKEN, PUBLIC = "zqxquokka", "a-token-for-prometheus", "https://memory.example.com"
EMAIL, PASSWORD = "ines@example.com", "heron-on-the-weir"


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
        workers = [launch("worker") for _ in range(2)]
        link = launch("add-user", "mesa", "ines", "--role", "admin", "--email", EMAIL).wait().output.strip()
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False}
        clients = [stack.enter_context(httpx.Client(base_url=address_of(each), **options)) for each in servers]
        yield SimpleNamespace(clients=clients, link=link, processes=servers + workers, folders=folders)


def address_of(server):
    def listening():
        assert server.status is None, server.errors
        return re.search(r"Listening on (127\.0\.0\.1):(\d+)", server.errors)

    return "http://{}:{}".format(*eventually(listening, "a web process").groups())


@once
def test_processes_that_share_no_disk_are_one_service(cluster):
    assert [client.get("/readyz").json()["status"] for client in cluster.clients] == ["ready", "ready"]

    # A link, a session, a CSRF token and a message from one process hold in the other.
    browser = Balancer(cluster.clients)
    assert browser.submit(cluster.link.removeprefix(PUBLIC)).status_code == 302
    assert browser.submit("/account/password/set/", password1=PASSWORD, password2=PASSWORD).status_code == 302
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
    assert on_both(lambda: api("POST", f"/imports/{upload['id']}/accept", {"Idempotency-Key": "1"})) == {"created": 1}
    [fact] = api("GET", "/records", params={"q": WORD})["results"]
    job = api("POST", "/summaries", json={"purpose": "home", "records": [fact["id"]]})["job"]
    summary = eventually(lambda: api("GET", f"/jobs/{job}")["record"], "the summary")

    # Each process has cached the scope, and sees the other's changes at once.
    assert [kind for kind, text in on_both(recall) if "bees" in text] == ["report", "summary"]
    api("POST", f"/records/{fact['id']}/corrections", json={"expected_version": 1, "text": f"I keep {WORD} hens."})
    assert "bees" not in repr([recall(), recall()])
    eventually(lambda: api("GET", f"/records/{summary}")["status"] == "active", "the rebuilt summary")
    assert [kind for kind, text in on_both(recall) if "hens" in text] == ["report", "summary"]
    api("DELETE", f"/records/{fact['id']}")
    assert on_both(recall) == []
    assert {job["attempts"] for job in api("GET", "/jobs", params={"status": "done"})["results"]} == {1}

    # Five wrong guesses are five in all, whichever process took them.
    def sign_in(password, first):
        clients = cluster.clients[first:] + cluster.clients[:first]
        return Balancer(clients).submit("/account/login/", login=EMAIL, password=password).status_code == 302

    assert sign_in(PASSWORD, 0)
    assert not any(sign_in("wrong", turn % 2) for turn in range(5))
    assert not any(sign_in(PASSWORD, first) for first in range(2))

    def workers():
        text = cluster.clients[0].get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        return float(re.search(r"^wellkept_workers (\S+)", text, re.MULTILINE)[1])

    eventually(lambda: workers() == 2, "both workers")
    assert api("GET", "/system")["worker_running"]
    cluster.processes[-1].stop()
    assert workers() == 1

    for process in cluster.processes:
        assert (process.stop().status, process.output) == (0, "")
        assert {json.loads(line)["level"] for line in process.errors.splitlines()} == {"info"}
        private = (WORD, EMAIL, PASSWORD, key, TOKEN, fact["id"], cluster.link.rpartition("/")[2], "/setup/")
        assert [each for each in private if each in process.errors] == []
    assert [path for folder in cluster.folders for path in folder.iterdir()] == []
