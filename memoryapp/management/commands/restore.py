from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from memoryapp.backups.backups import restore
from memoryapp.management.base import PlainCommand, file_path
from memoryapp.management.restoring import add_ledger_options, described, when
from memoryapp.server import occupancy


class Command(PlainCommand):
    help = "Replace the SQLite database with a backup, and erase again what was erased since. Stop the service first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=file_path, help="what `wellkept backup` wrote")
        add_ledger_options(parser)

    def handle(self, *, file: Path, ledger: list[Path], without_ledger: bool, **options: Any) -> None:
        with occupancy.alone():
            made_at, applied = restore(file, ledger, without_ledger=without_ledger, now=timezone.now())
        self.stdout.write(f"Restored the backup of {when(made_at)}.\n{described(applied)}")
