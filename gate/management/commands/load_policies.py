from pathlib import Path
from typing import Any

from django.core.management import CommandError, call_command
from django.core.management.base import CommandParser
from django.utils import timezone

from gate.management.operator import operator_of
from gate.policies.publish import policies_in, put_policies
from memoryapp.management.base import PlainCommand


class Command(PlainCommand):
    help = "Load the policies of a TOML file, all or none. One that has not changed keeps its version."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", help="the organisation's short name, such as mesa")
        parser.add_argument("file", type=Path, help="the TOML file")

    def handle(self, *, tenant: str, file: Path, **options: Any) -> None:
        try:
            policies = policies_in(file.read_bytes())
        except OSError as error:
            raise CommandError(f"cannot read {file}: {error.strerror}") from None
        call_command("migrate", verbosity=0)
        for policy in put_policies(actor=operator_of(tenant), policies=policies, now=timezone.now()):
            self.stdout.write(f"{policy.name}: version {policy.version}")
