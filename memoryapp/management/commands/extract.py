from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import parse
from memoryapp.extraction.catch_up import ModelCatchUp, send_to_model
from memoryapp.ledger.log import refuse_older_database
from memoryapp.management.base import PlainCommand
from memoryapp.management.people import tenant_named
from memoryapp.models import Scope


class Command(PlainCommand):
    help = "Send the turns that no language model has read to the configured one, to draw memories from them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", help="the organisation's short name, such as mesa")
        parser.add_argument("--purpose", help="only this purpose")

    def handle(self, *, tenant: str, purpose: str | None, **options: Any) -> None:
        refuse_older_database()
        request = parse(ModelCatchUp, {"purpose": purpose})
        operator = Actor(tenant_named(tenant).id, None, "operator")
        sent = send_to_model(
            operator, Scope.objects.filter(tenant_id=operator.tenant_id), request.purpose, timezone.now()
        )
        self.stdout.write(f"Turns queued: {sent.turns:,}. Jobs: {sent.jobs:,}. The worker sends them.")
