from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Forbidden, Problem
from accounts.inputs import parse
from accounts.models import Tenant
from accounts.outages import outage
from memoryapp.common.fields import PurposeName
from memoryapp.imports.direct import import_directly
from memoryapp.imports.readers.base import HELD, SKIPPED, Candidate, Reading, Unreadable
from memoryapp.imports.readers.mem0 import user_base
from memoryapp.imports.readers.read import read
from memoryapp.ledger.log import refuse_older_database
from memoryapp.management.base import PlainCommand
from memoryapp.management.people import actor_named, tenant_named

OWNERS_NAMED = 20


class Command(PlainCommand):
    help = "Add the memories that a file offers. Running it again adds only what is missing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", help="the organisation's short name, such as mesa")
        parser.add_argument("file", type=Path, help="anything that the panel can import")
        parser.add_argument(
            "--purpose", required=True, help="the purpose to import into; an export of several purposes keeps its own"
        )
        whose = parser.add_mutually_exclusive_group(required=True)
        whose.add_argument("--handle", help="the person whose memories these become")
        whose.add_argument("--all-owners", action="store_true", help="for mem0: one person per user_id, a guest if new")
        parser.add_argument("--owner", help="with --handle: whose to take, where the file holds several people's")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen, and write nothing")

    def handle(self, *, tenant: str, file: Path, handle: str | None, owner: str | None, **options: Any) -> None:
        if owner is not None and handle is None:
            raise CommandError("--owner goes with --handle, as --all-owners takes everyone")
        self.purpose = parse(PurposeName, {"purpose": options["purpose"]}).purpose
        self.dry_run: bool = options["dry_run"]
        self.totals: Counter[str] = Counter()
        found = tenant_named(tenant)
        refuse_older_database()
        try:
            with file.open("rb") as content:
                if not content.seekable():
                    raise CommandError(f"cannot read {file}: give an ordinary file, not a pipe")
                if handle is None:
                    self._import_for_everyone(found, content)
                else:
                    self._import_for_one(actor_named(found, handle), owner, content)
        except OSError as error:
            if outage(error):
                raise
            raise CommandError(f"cannot read {file}: {error.strerror}") from None
        except Unreadable as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"In all: {self._counts(self.totals)}.{' Nothing was written.' if self.dry_run else ''}")
        if refused := self.totals["refused"]:
            raise CommandError(f"people who were left out: {refused:,}. Mend the causes above, and run this again")

    def _import_for_one(self, actor: Actor, owner: str | None, file: BinaryIO) -> None:
        reading = Reading(owner=owner, purpose=self.purpose, zone=actor.zone)
        try:
            self._import(actor.require_person().handle, actor, read(file, reading), reading)
        except Unreadable as error:
            if not reading.owners:
                raise
            names = ", ".join(map(repr, reading.owners[:OWNERS_NAMED]))
            more = ", ..." if len(reading.owners) > OWNERS_NAMED else ""
            raise CommandError(f"{error} Give --owner ({names}{more}), or --all-owners.") from None

    def _import_for_everyone(self, tenant: Tenant, file: BinaryIO) -> None:
        self.stdout.write("Reading the file.")
        with user_base(file) as base:
            for warning in base.warnings:
                self.stdout.write(f"Warning: {warning}")
            for number, owner in enumerate(base.owners, 1):
                label = f"[{number}/{len(base.owners)}] {owner if owner.isprintable() else repr(owner)}"
                try:
                    actor = actor_named(tenant, owner, or_guest=True)
                    reading = Reading(owner=owner, zone=actor.zone)
                    self._import(label, actor, base.read(owner, reading), reading)
                except (Problem, Unreadable) as problem:
                    self.totals["refused"] += 1
                    self.stdout.write(f"{label}: left out. {getattr(problem, 'detail', problem)}")
            if base.ownerless:
                self.totals[SKIPPED] += base.ownerless
                self.stdout.write(f"Rows skipped, as they have no user_id: {base.ownerless:,}.")

    def _import(self, label: str, actor: Actor, candidates: Iterable[Candidate], reading: Reading) -> None:
        if not actor.require_person().is_active:
            raise Forbidden("This person has been deactivated.")
        label += " (new guest)" if actor.is_unknown else ""
        imported = import_directly(
            actor=actor,
            purpose=self.purpose,
            candidates=candidates,
            reading=reading,
            dry_run=self.dry_run,
            now=timezone.now(),
        )
        counts = Counter(entry.disposition for entry in imported.left_out)
        counts.update(added=imported.added, known=imported.known)
        self.totals += counts
        self.stdout.write(f"{label}: {self._counts(counts)}")
        for entry in imported.left_out:
            self.stdout.write(f"  {entry.disposition}, {entry.location or 'an entry'}: {entry.reason}")
        for warning in reading.warnings:
            self.stdout.write(f"  Warning: {warning}")
        self.stdout.flush()

    def _counts(self, counts: Counter[str]) -> str:
        added = f"{counts['added']:,} {'to add' if self.dry_run else 'added'}"
        return f"{added}, {counts['known']:,} there already, {counts[HELD]:,} held, {counts[SKIPPED]:,} skipped"
