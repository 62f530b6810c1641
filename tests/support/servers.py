"""Throwaway PostgreSQL and Redis servers on loopback. Each test process starts its own, when a test first needs it."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakSet

import pytest
from django.db import connection, connections
from django.db.backends.signals import connection_created

__all__ = ["django_db_modify_db_settings", "redis_url"]

PATIENCE_SECONDS = 180


def missing(what):
    """Skip the test, except in CI, where everything must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed.")


def eventually(check, what):
    """Wait until `check` returns something true, and return it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}."
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _running(command, folder, ready, **options):
    """Run a server for the length of the block, which begins once it has logged the words `ready`."""
    log = Path(folder) / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **options) as server,
    ):
        try:
            eventually(lambda: ready in log.read_text() or server.poll() is not None, command[0])
            assert server.poll() is None, log.read_text()
            yield
        finally:
            server.send_signal(signal.SIGINT)  # On SIGTERM, PostgreSQL would wait for its clients.


def postgresql_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = shutil.which("initdb") or (debian[-1] if debian else missing("PostgreSQL"))
    return Path(initdb).resolve().parent


def _unprivileged(folder):
    """PostgreSQL refuses to run as root. Give it the folder, and return the options that run it as nobody."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def postgresql():
    """Yield the port of a new server that trusts the user `wellkept`."""
    programs = postgresql_programs()
    with tempfile.TemporaryDirectory(prefix="wellkept-postgresql-") as folder:
        user = _unprivileged(folder)
        initdb = [programs / "initdb", "data", "--username=wellkept", "--auth=trust", "--no-sync"]
        subprocess.run([*initdb, "--encoding=UTF8", "--locale=C.UTF-8"], cwd=folder, check=True, **user)
        port = free_port()
        options = ["--listen_addresses=127.0.0.1", f"--port={port}", "--unix_socket_directories="]
        quick = ["--fsync=off", "--synchronous_commit=off", "--full_page_writes=off"]
        # Tests roll back, so autovacuum would note full tables as empty, and later queries be planned for no rows.
        command = [programs / "postgres", "-D", "data", *options, *quick, "--autovacuum=off"]
        with _running(command, folder, "ready to accept connections", **user):
            yield port


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django's hook before it makes the test database. No two processes share a server or a folder."""
    if connection.vendor != "postgresql":
        yield
        return
    with postgresql() as port:
        connection.settings_dict.update(HOST="127.0.0.1", PORT=port)
        yield


@contextmanager
def redis(folder):
    """Yield the address of a new server."""
    program = shutil.which("redis-server") or missing("Redis")
    port = free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with _running(command, folder, "Ready to accept connections"):
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture
def redis_url(tmp_path_factory):
    with redis(tmp_path_factory.mktemp("redis")) as url:
        yield url


_connected = WeakSet()


def _note_connection(connection, **_):
    _connected.add(connection)


connection_created.connect(_note_connection)


def hang_up_other_threads():
    """The idle threads of an earlier test's server keep their connections, and a restore refuses to run beside any."""
    for other in set(_connected) - {connections["default"]}:
        other.inc_thread_sharing()
        other.close()
        other.dec_thread_sharing()
