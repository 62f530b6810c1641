import shlex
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
    help = "Replace the SQLite database with a backup, and keep what people chose since. Stop the service first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=file_path, help="what `wellkept backup` wrote")
        parser.add_argument(
            "--identity",
            type=Path,
            metavar="FILE",
            action="append",
            default=[],
            help="the age or SSH private key that opens an encrypted backup; it can be repeated",
        )
        add_ledger_options(parser)

    def handle(
        self, *, file: Path, identity: list[Path], ledger: list[Path], without_ledger: bool, **options: Any
    ) -> None:
        with occupancy.alone():
            made_at, applied = restore(
                file, ledger, without_ledger=without_ledger, identities=identity, now=timezone.now()
            )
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
    lines = [
        f"Ledger entries applied: {applied.entries.total():,}. Erasures among them: {applied.entries[Erased.kind]:,}.",
        f"The ledger's last entry is from {when(applied.until)}. Anything erased or changed after that may be back."
        if applied.until
        else "No ledger covered the backup, so what was erased or changed after it may be back.",
    ]
    if applied.memories:
        lines.append(
            f"Memories whose newer words are lost: {applied.memories:,}. They are out of use, and Home asks for them."
        )
    if applied.locked_out:
        lines.append("These people had changed how they sign in, and their old password or email is void. For a link:")
        lines += [f"  wellkept add-user -- {tenant} {shlex.quote(handle)}" for tenant, handle in applied.locked_out]
    lines += [f"Webhook {webhook} is paused: set its address or secret again." for webhook in applied.webhooks]
    lines += [f"The policy {name} holds everything until it is published again." for name in applied.policies]
    return "\n".join(lines)
