from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils import timezone

from memoryapp.backups.backup import back_up
from memoryapp.backups.encryption import recipient_named
from memoryapp.management.base import PlainCommand, file_path


class Command(PlainCommand):
    help = "Write the SQLite database and the secret key to one private file. The service can go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file",
            type=_file_or_folder,
            nargs="?",
            default=Path(),
            help="a new file, or a folder to put one in (default: this one)",
        )
        parser.add_argument(
            "--encrypt-to",
            metavar="RECIPIENT",
            action="append",
            default=[],
            help="an age or SSH public key, whose private key will be needed to restore; it can be repeated",
        )

    def handle(self, *, file: Path, encrypt_to: list[str], **options: Any) -> None:
        now, recipients = timezone.now(), [recipient_named(text) for text in encrypt_to]
        ending = ".zip.age" if recipients else ".zip"
        path = file / f"wellkept-{now:%Y%m%dT%H%M%SZ}{ending}" if file.is_dir() else file
        back_up(path, now, recipients)
        self.stdout.write(
            f"Backed up to {path} ({path.stat().st_size:,} bytes). It holds everyone's words and the secret key,"
            f" {'encrypted' if recipients else 'not encrypted'}.\n"
            f"A restore also needs the latest ledger, {settings.LEDGER_FILE}: see `wellkept ledger export`."
        )


def _file_or_folder(text: str) -> Path:
    return Path(text) if Path(text).is_dir() else file_path(text)
