from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from memoryapp.backups.restore import refuse_other_processes
from memoryapp.management.base import PlainCommand
from memoryapp.server import intact, occupancy
from memoryapp.server.rotation import rotate_key


class Command(PlainCommand):
    help = (
        "Replace the secret key, and keep all that it protects. Stop the service first. If the key is given as"
        " WELLKEPT_SECRET_KEY, set that to the new key and WELLKEPT_OLD_SECRET_KEY to the old one."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--old-key-is-lost",
            action="store_true",
            help="go on without the old key, which every backup holds. No memory is lost, but erased words and private"
            " conversations are no longer recognised if they are sent again, each webhook needs a new secret, and"
            " authenticator apps and recovery codes stop working",
        )

    def handle(self, *, old_key_is_lost: bool, **options: Any) -> None:
        with occupancy.alone():
            intact.refuse_lost_database()
            if connection.vendor == "postgresql":
                refuse_other_processes()
            kept = rotate_key(old_is_lost=old_key_is_lost)
        if settings.SECRET_KEY_IS_GIVEN:
            self.stdout.write(
                "The database now uses WELLKEPT_SECRET_KEY. Give it to every process, and drop the old key."
            )
        else:
            self.stdout.write(f"The new secret key is in {settings.KEY_FILE}.")
        self.stdout.write("Everyone is signed out. API keys go on working.")
        if not kept:
            self.stdout.write(
                "Without the old key, earlier erased words and private conversations are not recognised if they are"
                " sent again. Replace each webhook's secret. Authenticator apps and recovery codes no longer work:"
                " reset those people's second factors."
            )
