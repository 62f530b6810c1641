import gc
import logging
import os
from contextlib import nullcontext
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser
from django.db import connection
from django.utils import timezone

from accounts.links import setup_link
from memoryapp.management.base import PlainCommand
from memoryapp.management.demo import open_demo
from memoryapp.server import interrupts, listening, local_models, output, stalls
from memoryapp.server.mirroring import follow_ledger
from memoryapp.server.rehearsal import rehearse
from memoryapp.server.supervisor import GRACE_SECONDS, running_worker

logger = logging.getLogger(__name__)

COLLECT_AFTER_OBJECTS = 20_000


class Command(PlainCommand):
    help = "Migrate, then serve the API, MCP and the panel, and run the worker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", default=8000, type=listening.port_number, help="default: %(default)s")
        parser.add_argument("--demo", action="store_true", help="load example stories, in a data folder of their own")
        parser.add_argument("--no-worker", action="store_true", help="leave background jobs to `wellkept worker`")

    def handle(self, *, host: str, port: int, demo: bool, no_worker: bool, **options: Any) -> None:
        # Until there are requests and a worker, nothing needs to be waited for.
        interrupts.on_stop(lambda: os._exit(0))
        output.log_stray_errors()
        with listening.bind(host, port) as listener:
            listening.adopt_address(host, listener.getsockname()[1])
            self.check()
            call_command("migrate", verbosity=0)
            stalls.limit()
            follow_ledger()
            local_models.load_or_fetch()
            rehearse()
            greeting = open_demo(timezone.now()) if demo else _first_steps()
            connection.close()
            with listening.explained(host, port):
                listener.listen()
            logger.info("Listening on %s:%s.", *listener.getsockname()[:2])
            listening.publish_address()
            server = _server()
            # What start-up made stays for good, and a request's objects are freed without the collector.
            gc.freeze()
            gc.set_threshold(COLLECT_AFTER_OBJECTS)
            interrupts.on_stop(lambda: setattr(server, "should_exit", True))
            with nullcontext() if no_worker else running_worker():
                self._announce(greeting)
                server.run(sockets=[listener])

    def _announce(self, greeting: str) -> None:
        output.say(
            self.stdout,
            f"Wellkept is at {settings.PUBLIC_URL} (Ctrl-C stops it)\n"
            f"  API reference  {settings.PUBLIC_URL}/api/v1/docs\n"
            f"  Data folder    {settings.DATA_DIR}\n{greeting}",
        )


def _first_steps() -> str:
    link = setup_link(now=timezone.now())
    if link and output.is_collected():
        # Whoever can read the logs must not be able to become the admin.
        return "Make the first admin with: wellkept add-user TENANT HANDLE --role admin"
    return f"\nSet up the first admin (this link works once):\n  {link.url}\n" if link else ""


def _server() -> uvicorn.Server:
    config = uvicorn.Config(
        "memoryapp.project.asgi:application",
        lifespan="off",
        ws="none",
        log_config=None,
        # Addresses hold one-time tokens, handles and the words that people search for.
        access_log=False,
        server_header=False,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        timeout_keep_alive=settings.KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)
