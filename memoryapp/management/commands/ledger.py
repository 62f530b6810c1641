from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from memoryapp.backups.restore import apply_ledger, export_ledger
from memoryapp.management.base import PlainCommand, file_path
from memoryapp.management.commands.restore import add_ledger_options, described, when
from memoryapp.server import occupancy


class Command(PlainCommand):
    help = "Export the ledger of erasures and changes, or apply it to a database that was restored by other means."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["export", "apply"])
        parser.add_argument(
            "file", type=file_path, nargs="?", help="for export: a new file, or an earlier export to add to"
        )
        add_ledger_options(parser)

    def handle(
        self, *, action: str, file: Path | None, ledger: list[Path], without_ledger: bool, **options: Any
    ) -> None:
        if action == "apply":
            if file:
                raise CommandError(f"name a ledger to apply with --ledger {file}")
            with occupancy.alone():
                self.stdout.write(described(apply_ledger(ledger, without_ledger=without_ledger, now=timezone.now())))
            return
        if file is None or ledger or without_ledger:
            raise CommandError("export takes a file to write, and no options")
        with occupancy.sharing():
            count, last = export_ledger(file)
        self.stdout.write(f"Exported to {file}. Entries: {count:,}. The last is from {last and when(last)}.")
