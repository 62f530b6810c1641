from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from memoryapp.backups.restore import Applied, restore
from memoryapp.ledger.entries import Erased
from memoryapp.management.base import PlainCommand, file_path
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


def add_ledger_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--ledger",
        type=file_path,
        metavar="FILE",
        action="append",
        default=[],
        help="an exported ledger, or another machine's, to use with this machine's own; it can be repeated",
    )
    parser.add_argument(
        "--without-ledger", action="store_true", help="go on if no ledger covers the backup; erased words can come back"
    )


def when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def described(applied: Applied) -> str:
    counts = (
        f"Ledger entries applied: {applied.entries.total():,}. Erasures among them: {applied.entries[Erased.kind]:,}."
    )
    if applied.until is None:
        return f"{counts}\nNo ledger covered the backup, so what was erased after it may be back."
    return f"{counts}\nThe ledger's last entry is from {when(applied.until)}. Anything erased after that may be back."
