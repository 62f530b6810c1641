import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from accounts.inputs import parse
from memoryapp.common.files import replacing
from memoryapp.exports.export import NewExport, export
from memoryapp.exports.writers import WRITERS
from memoryapp.ledger.log import refuse_older_database
from memoryapp.management.base import PlainCommand, file_path
from memoryapp.management.people import actor_named, tenant_named


class Command(PlainCommand):
    help = "Write out all that a person owns. It is noted in their activity."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", help="the organisation's short name, such as mesa")
        parser.add_argument("handle", help="the person's name within it, such as alice")
        parser.add_argument("--format", choices=list(WRITERS), default="json", help="only json imports again whole")
        parser.add_argument("--purpose", help="only this purpose")
        parser.add_argument("--include", choices=["all"], help="add their queries and activity")
        parser.add_argument("--out", type=file_path, metavar="FILE", help="by default, standard output")

    def handle(self, *, tenant: str, handle: str, out: Path | None, **options: Any) -> None:
        refuse_older_database()
        actor = actor_named(tenant_named(tenant), handle)
        request = parse(NewExport, {name: options[name] for name in NewExport.model_fields})
        if out is None:
            sys.stdout.buffer.writelines(export(actor=actor, request=request, now=timezone.now()).chunks)
            return
        try:
            with replacing(out) as draft, draft.open("wb") as file:
                file.writelines(export(actor=actor, request=request, now=timezone.now()).chunks)
        except OSError as error:
            raise CommandError(f"cannot write {out}: {error.strerror}") from None
