"""What `restore` and `ledger apply` have in common."""

from argparse import ArgumentParser
from datetime import UTC, datetime

from memoryapp.backups.backups import Applied
from memoryapp.ledger.entries import Erased
from memoryapp.management.base import file_path


def add_ledger_options(parser: ArgumentParser) -> None:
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
