"""Wellkept as real processes: the `wellkept` command on a data folder of its own, called over HTTP."""

import os
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.links import sign_in_link
from accounts.people import add_person
from memoryapp.project.environment import SQLITE_FILE
from tests.support.servers import PATIENCE_SECONDS, eventually

__all__ = ["installation", "service"]

WELLKEPT = [sys.executable, "-m", "memoryapp.project"]


class Process:
    """One command. Its output goes to files, so that it never waits for a reader."""

    def __init__(self, arguments, environment, log):
        self._output, self._errors = log.with_suffix(".out"), log.with_suffix(".err")
        # Everything that the command starts inherits its error stream, and so `tee` ends after the last of them.
        with self._output.open("w") as output, self._errors.open("w") as errors:
            self._tee = subprocess.Popen(["tee"], stdin=subprocess.PIPE, stdout=errors)
            with self._tee.stdin as pipe:
                self._process = subprocess.Popen([*WELLKEPT, *arguments], env=environment, stdout=output, stderr=pipe)

    @property
    def output(self):
        return self._output.read_text()

    @property
    def errors(self):
        return self._errors.read_text()

    @property
    def status(self):
        return self._process.poll()

    def until_it_prints(self, pattern):
        eventually(lambda: self.status is not None or re.search(pattern, self.output), pattern)
        assert self.status is None, self.errors
        return re.search(pattern, self.output)

    def wait(self):
        """Wait for it, and for every process that it started."""
        self._process.wait(PATIENCE_SECONDS)
        self._tee.wait(PATIENCE_SECONDS)
        return self

    def stop(self, ending=signal.SIGTERM):
        self._process.send_signal(ending)
        return self.wait()


class Installation:
    """A new data folder. `settings` are WELLKEPT_* variables without the prefix. Search is by keyword unless set."""

    def __init__(self, parent):
        self.folder = parent / "data"
        self.settings = {"DATA_DIR": self.folder, "EMBEDDING_MODEL": "none", "JUDGE_MODEL": "none"}
        self.server = self.url = None
        self._processes = []
        self._clients = []

    def launch(self, *arguments, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("WELLKEPT_", "DJANGO_"))}
        own = {f"WELLKEPT_{name}": str(value) for name, value in (self.settings | settings).items()}
        self._processes.append(Process(arguments, inherited | own, self.folder.with_name(str(len(self._processes)))))
        return self._processes[-1]

    def run(self, *arguments, **settings):
        return self.launch(*arguments, **settings).wait()

    def start(self, *arguments, worker=True, **settings):
        """Run `wellkept serve` until it takes requests. After `stop`, it starts again at the same address."""
        port = urlsplit(self.url).port if self.url else 0
        options = ["--port", str(port), *([] if worker else ["--no-worker"])]
        self.server = self.launch("serve", *options, *arguments, **settings)
        self.url = self.server.until_it_prints(r"is at (http://\S+) ")[1]
        return self

    def stop(self, ending=signal.SIGTERM):
        return self.server.stop(ending)

    def api(self, key, on_behalf_of=None):
        """An httpx client for paths under /api/v1."""
        headers = {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}
        headers |= {"X-On-Behalf-Of": on_behalf_of} if on_behalf_of else {}
        limits = httpx.Limits(max_keepalive_connections=0)  # So that a client outlives a restart.
        options = {"headers": headers, "limits": limits, "timeout": PATIENCE_SECONDS, "trust_env": False}
        self._clients.append(httpx.Client(base_url=f"{self.url}/api/v1", **options))
        return self._clients[-1]

    def close(self):
        for client in self._clients:
            client.close()
        for process in self._processes:
            print(process.stop().errors, file=sys.stderr)  # pytest shows it if the test failed.


class Service(Installation):
    """An installation on the test's own database, so that a test can also arrange and inspect it in process."""

    def __init__(self, parent):
        super().__init__(parent)
        self.settings["SECRET_KEY"] = settings.SECRET_KEY
        database = connection.settings_dict
        if connection.vendor == "postgresql":
            self.settings["DATABASE_URL"] = "postgres://{USER}@{HOST}:{PORT}/{NAME}".format_map(database)
        else:
            self.folder.mkdir()
            (self.folder / SQLITE_FILE).symlink_to(database["NAME"])

    def key(self, handle="alice", *, kind="person", role=None, tenant="mesa"):
        """A new key, made by that person, who is added if they are new."""
        maker = Actor.of(add_person(tenant=tenant, handle=handle, role=role, now=timezone.now()))
        return create_key(actor=maker, new=NewKey(kind=kind, name="Test"), now=timezone.now())[1]

    def link(self, handle="alice", *, role=None, tenant="mesa"):
        """A one-time sign-in link to the running server."""
        person = add_person(tenant=tenant, handle=handle, role=role, now=timezone.now())
        return self.url + urlsplit(sign_in_link(person=person, now=timezone.now()).url).path


@pytest.fixture
def installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("installation"))
    yield installation
    installation.close()


@pytest.fixture
def service(transactional_db, tmp_path_factory):
    """Not yet started: call `service.start()`, or `service.start(worker=False, BROKER_URL=redis_url)`."""
    service = Service(tmp_path_factory.mktemp("service"))
    yield service
    service.close()
