"""A throwaway installation of real processes on loopback, and the faults that can be dealt to it."""

import http.client
import os
import pwd
import random
import resource
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import redis

from benchmarks.fault_database import connected, job_just_begun
from benchmarks.fault_relay import Relay
from benchmarks.service import COMMAND, wait_for

WORKERS = {"sqlite": 1, "postgresql": 2}
PATIENCE_SECONDS = 600
OUTAGE_SECONDS = 1
AIM_SECONDS = 3
STALL_SECONDS = 3
# In place of the default minute, so that a run does not spend its time waiting.
DATABASE_TIMEOUT_SECONDS = 6


class Process:
    """A server that can be started again. It is up once its log, one for each start, holds the words `ready`."""

    def __init__(self, log: Path, command: Sequence[object], ready: str, **options: Any) -> None:
        self.name, self._logs, self._ready, self._options = log.name, log, ready, options
        self._command = list(map(str, command))
        self._running: subprocess.Popen[bytes] | None = None
        self._starts = 0

    @property
    def log(self) -> Path:
        return self._logs.with_suffix(f".{self._starts}.log")

    @property
    def pid(self) -> int:
        if self._running is None:
            raise RuntimeError(f"{self.name} is not running.")
        return self._running.pid

    def start(self) -> None:
        self._starts += 1
        with self.log.open("w") as output:
            self._running = subprocess.Popen(self._command, stdout=output, stderr=output, **self._options)

    def wait_until_up(self) -> None:
        wait_for(lambda: self.check() and self._ready in self.log.read_text(), self.name, PATIENCE_SECONDS)

    def check(self) -> bool:
        if self._running and self._running.poll() is not None:
            raise RuntimeError(f"{self.name} ended by itself:\n{self.log.read_text()[-4000:]}")
        return True

    def stop(self, ending: int = signal.SIGKILL) -> None:
        if self._running:
            self._running.send_signal(ending)
            self._running.wait(PATIENCE_SECONDS)
            self._running = None


class Cluster:
    """On SQLite, one web process and one data folder. On PostgreSQL, two web processes, and no shared folder."""

    def __init__(self, setup: str, folder: Path, model: str, workers: int, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.settings = {"SECRET_KEY": secrets.token_hex(32), "EMBEDDING_MODEL": model}
        self.servers: list[Process] = []
        self.relays: dict[str, Relay] = {}
        self.several = setup == "postgresql"
        self.database = str(folder / "data" / "wellkept.sqlite3")
        if self.several:
            self._start_postgresql()
            self._start_redis()
        self.ports = [_free_port() for _ in range(2 if self.several else 1)]
        self._worker_count = workers
        self.webs: list[Process] = []
        self.workers: list[Process] = []

    def relay_connections(self) -> None:
        """From now on, Wellkept reaches PostgreSQL and Redis through relays."""
        self.settings["DATABASE_TIMEOUT"] = str(DATABASE_TIMEOUT_SECONDS)
        for name, setting in {"PostgreSQL": "DATABASE_URL", "Redis": "BROKER_URL"}.items():
            port = urlsplit(self.settings[setting]).port or 0
            relay = self.relays[name] = self._stack.enter_context(closing(Relay(port)))
            self.settings[setting] = self.settings[setting].replace(f":{port}/", f":{relay.port}/")

    def start_wellkept(self) -> None:
        self.webs = [
            self._wellkept(f"web{number}", ["serve", "--no-worker", "--port", port], "Wellkept is at")
            for number, port in enumerate(self.ports)
        ]
        self.workers = [self._wellkept(f"worker{n}", ["worker"], "is running") for n in range(self._worker_count)]
        self.start([*self.webs, *self.workers])

    def admin_key(self, tenant: str) -> str:
        return self.admin_keys([tenant])[tenant]

    def admin_keys(self, tenants: Sequence[str]) -> dict[str, str]:
        """Made in one process, since each takes seconds to start."""
        calls = "".join(f"; call('add_user', {each!r}, 'keeper', role='admin', print_key=True)" for each in tenants)
        command = [*COMMAND, "shell", "-v0", "-c", f"from django.core.management import call_command as call{calls}"]
        keys = subprocess.check_output(command, env=self._environment("commands"), text=True)
        return dict(zip(tenants, keys.split(), strict=True))

    def start(self, processes: Sequence[Process]) -> None:
        for process in processes:
            process.start()
        for process in processes:
            process.wait_until_up()

    def wait_until_healthy(self) -> None:
        """Only what a fault ended is ever started again. The rest must recover by themselves."""
        for process in (*self.servers, *self.webs, *self.workers):
            process.check()
        for port in self.ports:
            wait_for(partial(_is_healthy, port), "Recovery", PATIENCE_SECONDS)

    def back_up(self) -> None:
        if self.several:
            self._postgresql_tool("pg_dump", "--format=custom", "--compress=0", f"--file={self.folder / 'backup'}")
        else:
            self._command("backup", self.folder / "backup.zip")

    def restore(self) -> None:
        """As docs/operate/backups.md says, but that the processes are killed, and their ledgers taken as they lie."""
        processes = [*self.webs, *self.workers]
        for process in processes:
            process.check()
            process.stop()
        if self.several:
            with connected(self.database.rpartition("/")[0] + "/template1") as server:
                server.execute("DROP DATABASE postgres WITH (FORCE)")
                server.execute("CREATE DATABASE postgres")
            self._postgresql_tool("pg_restore", "--single-transaction", "--no-owner", self.folder / "backup")
            ledgers = (f"--ledger={self.folder / process.name / 'ledger.sqlite3'}" for process in processes)
            self._command("ledger", "apply", *ledgers)
        else:
            self._command("restore", self.folder / "backup.zip")
        self.start(processes)

    def _command(self, *arguments: object) -> None:
        command = [*COMMAND, *map(str, arguments)]
        subprocess.run(command, env=self._environment("commands"), check=True, stdout=subprocess.DEVNULL)

    def _postgresql_tool(self, name: str, *arguments: object) -> None:
        program = (postgresql_programs() or Path()) / name
        subprocess.run([program, f"--dbname={self.database}", *map(str, arguments)], check=True)

    def kill_webs(self) -> None:
        self._restart(self.webs)

    def stop_writes(self) -> None:
        """For a while, with no process ended: by lost answers and a cut, or by a full disk."""
        if self.several:
            self.relays["PostgreSQL"].lose_answers(OUTAGE_SECONDS)
        else:
            self._fill_disk()

    def faults(self, chance: random.Random) -> dict[str, Callable[[], None]]:
        faults = {
            "kill a web process": lambda: self._restart([chance.choice(self.webs)]),
            "kill a worker": lambda: self._restart_mid_job([chance.choice(self.workers)]),
        }
        if not self.several:
            return faults | {
                "empty the queue folder": self._empty_queue,
                "fill the disk": self._fill_disk,
                "kill both at once": lambda: self._restart_mid_job([*self.workers, *self.webs]),
            }
        postgresql, broker = self.servers
        for name, relay in self.relays.items():
            faults |= {
                f"cut the connections to {name}": partial(relay.cut, OUTAGE_SECONDS),
                f"lose the answers of {name}": partial(relay.lose_answers, OUTAGE_SECONDS),
                f"stall {name} for a while": partial(relay.stall, STALL_SECONDS),
                f"stall the connections to {name} for good": relay.abandon,
            }
        return faults | {
            "empty Redis": self._empty_redis,
            "kill Redis": partial(self._restart, [broker], pause=OUTAGE_SECONDS),
            "restart PostgreSQL, fast": partial(self._restart, [postgresql], signal.SIGINT, OUTAGE_SECONDS),
            "restart PostgreSQL, immediate": partial(self._restart, [postgresql], signal.SIGQUIT, OUTAGE_SECONDS),
        }

    def _restart(self, processes: Sequence[Process], ending: int = signal.SIGKILL, pause: float = 0) -> None:
        for process in processes:
            process.check()
            process.stop(ending)
        time.sleep(pause)
        self.start(processes)

    def _restart_mid_job(self, processes: Sequence[Process]) -> None:
        """Workers are mostly idle, so wait a little for a job to begin."""
        deadline = time.monotonic() + AIM_SECONDS
        with connected(self.database) as database:
            begun = job_just_begun(database)
            while not begun() and time.monotonic() < deadline:
                time.sleep(0.005)
        self._restart(processes)

    def _empty_queue(self) -> None:
        def take_messages() -> None:
            for message in (self.folder / "data" / "queue" / "messages").glob("*.msg"):
                message.unlink(missing_ok=True)

        _for_a_while(take_messages)

    def _fill_disk(self) -> None:
        with ExitStack() as stack:
            for process in (*self.webs, *self.workers):
                stack.enter_context(no_room(pid=process.pid))
            time.sleep(OUTAGE_SECONDS)

    def _empty_redis(self) -> None:
        with redis.Redis.from_url(self._broker, socket_timeout=PATIENCE_SECONDS) as broker:
            _for_a_while(broker.flushall)

    def _environment(self, name: str) -> dict[str, str]:
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("WELLKEPT_", "DJANGO_"))}
        own = self.settings | {"DATA_DIR": str(self.folder / (name if self.several else "data"))}
        return inherited | {f"WELLKEPT_{key}": value for key, value in own.items()}

    def _wellkept(self, name: str, arguments: Sequence[object], ready: str) -> Process:
        process = Process(self.folder / name, [*COMMAND, *arguments], ready, env=self._environment(name))
        self._stack.callback(process.stop)
        return process

    def _start_server(self, name: str, command: Sequence[object], ready: str, **options: Any) -> None:
        self.servers.append(Process(self.folder / name, command, ready, **options))
        self._stack.callback(self.servers[-1].stop, signal.SIGINT)
        self.start(self.servers[-1:])

    def _start_postgresql(self) -> None:
        """With PostgreSQL's own durability settings, on which the promise rests."""
        programs, port = postgresql_programs(), _free_port()
        if programs is None:
            raise SystemExit("PostgreSQL is not installed.")
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="wellkept-postgresql-"))
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        made = ["--username=wellkept", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8"]
        subprocess.run([programs / "initdb", "data", *made], check=True, stdout=subprocess.DEVNULL, **options)
        where = ["--listen_addresses=127.0.0.1", f"--port={port}", "--unix_socket_directories="]
        self._start_server("postgresql", [programs / "postgres", "-D", "data", *where], "ready to accept", **options)
        self.database = self.settings["DATABASE_URL"] = f"postgres://wellkept@127.0.0.1:{port}/postgres"

    def _start_redis(self) -> None:
        port = _free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self._start_server("redis", command, "Ready to accept", cwd=self.folder)
        self._broker = self.settings["BROKER_URL"] = f"redis://127.0.0.1:{port}/0"


@contextmanager
def cluster(setup: str, folder: Path, model: str, workers: int | None = None) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(setup, folder, model, workers or WORKERS[setup], stack)


@contextmanager
def no_room(beyond: int = 0, pid: int = 0) -> Iterator[None]:
    """The system refuses each write of a process, by default this one, past that byte of any file."""
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (beyond, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def postgresql_programs() -> Path | None:
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb).resolve().parent if initdb else None


def _for_a_while(empty: Callable[[], object]) -> None:
    """An idle worker takes each message at once, so emptying the broker a single time would seldom lose one."""
    until = time.monotonic() + OUTAGE_SECONDS
    while time.monotonic() < until:
        empty()
        time.sleep(0.005)


def _is_healthy(port: int) -> bool:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200


_ports = iter(random.SystemRandom().sample(range(20_000, 30_000), 1000))


def _free_port() -> int:
    """Below the range that the system hands out, so that nothing else takes it while its server is down."""
    for port in _ports:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise RuntimeError("No port is free.")
