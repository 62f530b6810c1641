"""`live`: the real ASGI application under uvicorn, in a thread, on the test database. No worker runs."""

import importlib
import os
import socket
import threading

import pytest
import uvicorn
from django.conf import settings
from django.db.backends.signals import connection_created
from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.people import add_person
from tests.support.servers import PATIENCE_SECONDS, eventually

# The peers read these when they are imported.
os.environ.update(
    MEM0_TELEMETRY="False",
    MEM0_DIR=str(settings.DATA_DIR / "mem0"),
    ANONYMIZED_TELEMETRY="False",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
)


class Live:
    def __init__(self):
        self._port = 0
        self._connections = set()

    def key(self, handle="alice", kind="person", role=None, tenant="mesa", **fields):
        """A new key, made by that person, who is added if they are new. An app or source key's maker is an admin."""
        role = role or ("admin" if kind in ("app", "source") else None)
        maker = Actor.of(add_person(tenant=tenant, handle=handle, role=role, now=timezone.now()))
        return create_key(actor=maker, new=NewKey(**{"kind": kind, "name": "Test"} | fields), now=timezone.now())[1]

    def start(self):
        connection_created.connect(self._note_connection)
        listener = socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        application = importlib.reload(importlib.import_module("memoryapp.project.asgi")).application
        options = {"lifespan": "off", "ws": "none", "log_config": None, "timeout_graceful_shutdown": 5}
        self._server = uvicorn.Server(uvicorn.Config(application, **options))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started or not self._thread.is_alive(), "uvicorn")
        assert self._server.started

    def stop(self):
        self._server.should_exit = True
        self._thread.join(PATIENCE_SECONDS)
        connection_created.disconnect(self._note_connection)
        # PostgreSQL cannot drop the test database while the server's threads hold connections to it.
        while self._connections:
            connection = self._connections.pop()
            connection.inc_thread_sharing()
            connection.close()

    def restart(self):
        """A new application with new database connections, at the same address and in the same process."""
        self.stop()
        self.start()

    def _note_connection(self, connection, **signal):
        if threading.current_thread() is not threading.main_thread():
            self._connections.add(connection)


@pytest.fixture(scope="session")
def live_for_the_session(django_db_setup):
    server = Live()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def live(live_for_the_session, transactional_db, settings):
    settings.EMBEDDING_MODEL = "none"
    settings.PUBLIC_URL = live_for_the_session.url
    return live_for_the_session
