import threading
import warnings
from argparse import SUPPRESS
from typing import Any

from celery import current_app
from celery.beat import Scheduler, Service
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from memoryapp import tasks
from memoryapp.indexing.reindex import adopt
from memoryapp.jobs import lanes
from memoryapp.management.base import PlainCommand
from memoryapp.server import local_models, output, stalls
from memoryapp.server.heartbeat import beating
from memoryapp.server.mirroring import follow_ledger
from memoryapp.server.supervisor import end_with_parent


class Command(PlainCommand):
    help = "Run the Celery worker, with the schedule that sweeps up lost jobs. Several may run at once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--attached", action="store_true", help=SUPPRESS)

    def handle(self, *, attached: bool, **options: Any) -> None:
        output.log_stray_errors()
        output.mute_celery()
        if attached:
            end_with_parent()
        else:
            call_command("migrate", verbosity=0)
            follow_ledger()
        stalls.limit()
        # Celery's advice about running as root names an option that this command lacks. Tasks are JSON, not pickles.
        warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
        local_models.load_or_fetch(recalls=False)
        adopt(timezone.now())
        tasks.sweep()
        if not attached:
            output.say(self.stdout, "Wellkept's worker is running. Ctrl-C stops it.")
        beat = Service(current_app, scheduler_cls=Scheduler, max_interval=settings.SWEEP_SECONDS)
        threading.Thread(target=beat.start, daemon=True).start()
        worker = current_app.Worker(
            pool_cls="threads",
            # Its one thread hands each message to a lane at once, so none is left waiting behind another.
            concurrency=1,
            prefetch_multiplier=0,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        with beating(), lanes.running():
            worker.start()
        if worker.exitcode:
            raise CommandError(f"the worker ended with status {worker.exitcode}")
