from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Forbidden, Problem
from accounts.inputs import parse
from accounts.models import Tenant
from accounts.outages import outage
from memoryapp.common.choices import Kind
from memoryapp.common.fields import PurposeName
from memoryapp.imports.direct import import_directly
from memoryapp.imports.inputs import CHOSEN_FIELDS, Choices
from memoryapp.imports.readers.base import HELD, NO_COLUMN, SKIPPED, Candidate, Reading, Unreadable
from memoryapp.imports.readers.read import read, user_base
from memoryapp.ledger.log import refuse_older_database
from memoryapp.management.base import PlainCommand
from memoryapp.management.people import actor_named, tenant_named

OWNERS_NAMED = 20


def _some(names: list[str]) -> str:
    return ", ".join([*map(repr, names[:OWNERS_NAMED]), *["..."] * (len(names) > OWNERS_NAMED)])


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
        whose.add_argument("--all-owners", action="store_true", help="for rows: one person per owner, a guest if new")
        parser.add_argument("--owner", help="with --handle: whose to take, where the file holds several people's")
        for field in CHOSEN_FIELDS:
            help = f"for rows: the column that holds the {field}, or {NO_COLUMN} for none"
            parser.add_argument(f"--{field}-column", metavar="NAME", help=help)
        parser.add_argument("--date-order", choices=["day_first", "month_first"], help="how to read 3/4/2025")
        parser.add_argument("--as-list", action="store_true", help="read text as a list, even if it looks like a table")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen, and write nothing")

    def handle(self, *, tenant: str, file: Path, handle: str | None, **options: Any) -> None:
        self.choices = parse(Choices, {name: options[name] for name in Choices.model_fields})
        if self.choices.owner is not None and handle is None:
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
                    self._import_for_one(actor_named(found, handle), content)
        except OSError as error:
            if outage(error):
                raise
            raise CommandError(f"cannot read {file}: {error.strerror}") from None
        except Unreadable as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"In all: {self._counts(self.totals)}.{' Nothing was written.' if self.dry_run else ''}")
        if refused := self.totals["refused"]:
            raise CommandError(f"people who were left out: {refused:,}. Mend the causes above, and run this again")

    def _import_for_one(self, actor: Actor, file: BinaryIO) -> None:
        reading = self.choices.reading(purpose=self.purpose, zone=actor.zone)
        with self._describing(reading):
            self._import(actor.require_person().handle, actor, read(file, reading), reading)

    @contextmanager
    def _describing(self, reading: Reading) -> Iterator[None]:
        """Print how the file's columns were read. If the file is refused, name the option that could mend that."""
        try:
            yield
        except Unreadable as error:
            if reading.owners:
                raise CommandError(f"{error} Give --owner ({_some(reading.owners)}), or --all-owners.") from None
            if reading.mapping:
                columns = _some(reading.mapping["columns"])
                raise CommandError(f"{error} Its columns, for --text-column and the like, are {columns}.") from None
            raise
        finally:
            if (mapping := reading.mapping) and mapping["fields"]:
                taken = ", ".join(f"{field} from {column!r}" for field, column in mapping["fields"].items())
                self.stdout.write(f"Columns read: {taken}.")
                if mapping["ignored"]:
                    self.stdout.write(f"Columns ignored: {', '.join(map(repr, mapping['ignored']))}.")
                if mapping["date_order"]:
                    self.stdout.write(f"Order of dates: {mapping['date_order']}.")

    def _import_for_everyone(self, tenant: Tenant, file: BinaryIO) -> None:
        self.stdout.write("Reading the file.")
        whole = self.choices.reading()
        with self._describing(whole), user_base(file, whole) as base:
            for warning in whole.warnings:
                self.stdout.write(f"Warning: {warning}")
            for number, owner in enumerate(base.people, 1):
                label = f"[{number}/{len(base.people)}] {owner if owner.isprintable() else repr(owner)}"
                try:
                    actor = actor_named(tenant, owner, or_guest=True)
                    reading = Reading(owner=owner, zone=actor.zone)
                    self._import(label, actor, base.of_person(owner, reading), reading)
                except (Problem, Unreadable) as problem:
                    self.totals["refused"] += 1
                    self.stdout.write(f"{label}: left out. {getattr(problem, 'detail', problem)}")
            if base.ownerless:
                self.totals[SKIPPED] += base.ownerless
                self.stdout.write(f"Rows skipped, as they name no person: {base.ownerless:,}.")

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
        messages = imported.added[Kind.MESSAGE]
        counts.update(added=imported.added.total() - messages, messages=messages, known=imported.known)
        self.totals += counts
        self.stdout.write(f"{label}: {self._counts(counts)}")
        for entry in imported.left_out:
            self.stdout.write(f"  {entry.disposition}, {entry.location or 'an entry'}: {entry.reason}")
        for warning in reading.warnings:
            self.stdout.write(f"  Warning: {warning}")
        self.stdout.flush()

    def _counts(self, counts: Counter[str]) -> str:
        added = f"{counts['added']:,} {'to add' if self.dry_run else 'added'}"
        added += f" (and {counts['messages']:,} messages)" if counts["messages"] else ""
        return f"{added}, {counts['known']:,} there already, {counts[HELD]:,} held, {counts[SKIPPED]:,} skipped"
