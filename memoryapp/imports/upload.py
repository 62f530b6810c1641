"""Takes in an uploaded file, and runs the job that reads it into a preview."""

import pickle
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import BinaryIO, cast
from uuid import UUID

from django.core.files import File
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.actor import Actor, zone_of
from accounts.errors import Conflict, Invalid, Problem, TooLarge
from accounts.inputs import UNSTORABLE
from accounts.locks import writing
from accounts.models import Person
from accounts.outages import unless_outage
from accounts.rows import insert
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints
from memoryapp.common import limits
from memoryapp.common.choices import OPEN_JOBS
from memoryapp.forgetting import erasers
from memoryapp.imports.inputs import Choices, NewImport
from memoryapp.imports.queries import can_change, get_import
from memoryapp.imports.readers.base import Candidate, Unreadable
from memoryapp.imports.readers.read import read
from memoryapp.imports.screening import Screen, Verdict, by_purpose, validate
from memoryapp.jobs import lanes
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import ImportDiscarded
from memoryapp.models import Import, ImportChunk, ImportItem, Job, Scope
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked, locked_scope
from memoryapp.scopes.queries import find_scopes

CHUNK_BYTES = 4 * 2**20
ITEMS_A_WRITE = 500
IMPORT_LIFE = timedelta(days=7)
UPLOAD_TIME = timedelta(hours=1)
# How long a file of rows is kept, so that it can be read again with other choices.
CHANGE_TIME = timedelta(days=1)
READING_TIME = timedelta(minutes=30)
MOST_NOTES = 100


def start_import(*, actor: Actor, new: NewImport, file: File, now: datetime) -> Import:
    actor.require_owner()
    purpose = actor.purpose(new.purpose)
    if not file.size:
        raise Invalid("file: This file is empty.", field="file")
    if file.size > limits.IMPORT_BYTES:
        raise TooLarge(f"file: A file holds at most {limits.IMPORT_BYTES:,} bytes.", field="file")
    refuse_if_capture_paused(find_scopes(actor.tenant_id, actor.person, purpose))
    import_id = uuid.uuid4()
    _keep_file(import_id, file, now)
    try:
        with locked(actor, purpose) as pair:
            refuse_if_capture_paused(pair)
            scope = pair.scope(shared=False)
            activity.log(actor, "import.started", scope, now, subject=import_id)
            choices = new.model_dump(include=set(Choices.model_fields), exclude_defaults=True)
            options = {"choices": choices, "conversations": new.conversations}
            allowed = None if actor.purposes is None else sorted(actor.purposes)
            job = jobs.enqueue(scope, "import", now, size=file.size, purpose=new.purpose, allowed=allowed)
            return Import.objects.create(id=import_id, scope=scope, job=job, created_at=now, **options)
    except Problem:
        drop_file(import_id)
        raise


def change_import(*, actor: Actor, import_id: UUID, change: Choices, now: datetime) -> Import:
    """Read the kept file again into a new preview. The choices that `change` does not name stay as they were."""
    with locked(actor, get_import(actor, import_id).purpose) as pair:
        upload = get_import(actor, import_id)
        was = Choices(**upload.choices)
        given = change.given()
        if given.get("owner_column", was.owner_column) != was.owner_column:
            given.setdefault("owner", None)
        choices = was.model_copy(update=given)
        if choices == was:
            return upload
        refuse_if_capture_paused(pair)
        if upload.status == "reading":
            raise Conflict("The file is still being read. Change this when its preview is ready.", code="not_ready")
        if not can_change(upload):
            raise Conflict("The file is no longer kept. Upload it again.", code="not_ready")
        earlier = upload.job
        upload.job = jobs.enqueue(pair.scope(shared=False), "import", now, **earlier.args)
        upload.choices, upload.progress = choices.model_dump(exclude_defaults=True), 0
        upload.warnings, upload.owners = [], []
        upload.save()
        upload.items.all().delete()
        earlier.delete()
        activity.log(actor, "import.started", upload.scope, now, subject=import_id)
    return upload


def drop_file(import_id: UUID) -> None:
    _drop(ImportChunk.objects.filter(upload=import_id))


def _keep_file(import_id: UUID, file: File, now: datetime) -> None:
    try:
        for content in file.chunks(CHUNK_BYTES):
            ImportChunk.objects.create(upload=import_id, content=content, created_at=now)
    except Exception:
        # A file that filled the disk gives the room back. Whatever stays is dropped by `expire`.
        with unless_outage():
            drop_file(import_id)
        raise


def _drop(chunks: QuerySet[ImportChunk]) -> None:
    """Delete chunks one at a time: SQLite overwrites what it deletes, and nobody else can write meanwhile."""
    for chunk_id in list(chunks.values_list("id", flat=True)):
        ImportChunk.objects.filter(id=chunk_id).delete()


def discard_import(*, actor: Actor, import_id: UUID, now: datetime) -> None:
    """Drop the file and its preview. What was accepted from it stays."""
    scope = get_import(actor, import_id).scope
    drop_file(import_id)
    with locked_scope(scope):
        get_import(actor, import_id).job.delete()
        ledger.note(now, ImportDiscarded(tenant=actor.tenant_id, upload=import_id))
    erasers.scrub()


def expire(now: datetime) -> None:
    """Drop old previews, and any file that no job will read and whose columns can no longer be changed."""
    waiting = Import.objects.filter(job__status__in=OPEN_JOBS).values("id")
    unread = ImportChunk.objects.exclude(upload__in=waiting)
    changeable = Import.objects.filter(mapping__isnull=False, accepted_at=None, created_at__gt=now - CHANGE_TIME)
    unread = unread.exclude(upload__in=changeable.values("id"))
    _drop(unread.filter(Q(upload__in=Import.objects.values("id")) | Q(created_at__lte=now - UPLOAD_TIME)))
    with writing():
        Import.objects.filter(created_at__lte=now - IMPORT_LIFE).delete()


def run_import(job: Job) -> None:
    upload = Import.objects.filter(job=job).first()
    if upload is None:
        raise jobs.JobCancelled
    reader = _Reader(job, upload)
    try:
        reader.run()
    except (Unreadable, jobs.JobFailed, jobs.JobCancelled) as ending:
        # Unless another worker has taken the job over, and needs the file.
        if Job.objects.filter(id=job.id, attempts=job.attempts).exists():
            reader.finish()
            if not (isinstance(ending, Unreadable) and reader.reading.mapping):
                drop_file(upload.id)
            upload.items.all().delete()
        raise jobs.JobFailed(str(ending)) if isinstance(ending, Unreadable) else ending from None
    erasers.scrub()


class _Reader:
    def __init__(self, job: Job, upload: Import) -> None:
        self.job, self.upload = job, upload
        zone = zone_of(job.scope.owner)
        self.reading = Choices(**upload.choices).reading(
            conversations=upload.conversations,
            purpose=job.args.get("purpose"),
            zone=zone,
            progress=self._progress,
            heartbeat=self._heartbeat,
        )
        self.chunks = ImportChunk.objects.filter(upload=upload.id)
        self.screen = Screen(job.scope)
        self.screens = {job.scope.purpose: self.screen}
        self.share = 0.0
        self.began_at = self.told_at = time.monotonic()

    def run(self) -> None:
        self.upload.items.all().delete()
        with tempfile.TemporaryFile() as file:
            for content in self._chunks():
                file.write(content)
            if not file.tell() or file.tell() < self.job.args.get("size", 0):
                raise Unreadable("The file is no longer kept. Upload it again.")
            file.seek(0)
            verdicts = self._validated(read(cast(BinaryIO, file), self.reading))
            while batch := list(islice(verdicts, ITEMS_A_WRITE)):
                self._save(batch)
        repeated = iter(self.screen.repeats)
        while positions := list(islice(repeated, ITEMS_A_WRITE)):
            self._note_repeats(positions)
        with jobs.saving(self.job, timezone.now()):
            self.finish()
        if not self.reading.mapping:
            drop_file(self.upload.id)

    def _validated(self, candidates: Iterator[Candidate]) -> Iterator[Verdict]:
        """Read the file to its end before validating any entry, which is slow, so that a refusal comes early."""
        total = 0
        with tempfile.TemporaryFile() as spool:
            for total, candidate in enumerate(candidates, 1):
                if total > limits.SCOPE_RECORDS:
                    raise Unreadable(f"The file holds more than {limits.SCOPE_RECORDS:,} entries. Split it up.")
                pickle.dump(candidate, spool)
            spool.seek(0)
            for done in range(total):
                self.share = (1 + done / total) / 2
                self._heartbeat()
                yield validate(pickle.load(spool), done + 1)

    def _note_repeats(self, positions: list[int]) -> None:
        with locked_scope(self.job.scope):
            self._keep_lease()
            for item in self.upload.items.filter(position__in=positions, text__isnull=False):
                item.details["places"] += self.screen.repeats[item.position][:MOST_NOTES]
                item.save(update_fields=["details"])

    def finish(self) -> None:
        reading = self.reading
        warnings = list(dict.fromkeys(reading.warnings))
        if len(warnings) > MOST_NOTES:
            warnings[MOST_NOTES:] = [f"There were {len(warnings) - MOST_NOTES:,} more warnings."]
        found = {"warnings": list(map(_storable, warnings)), "owners": list(map(_storable, reading.owners))}
        Import.objects.filter(id=self.upload.id).update(
            progress=100, format=reading.format, mapping=reading.mapping, **found
        )

    def _chunks(self) -> Iterator[bytes]:
        for chunk_id in list(self.chunks.order_by("id").values_list("id", flat=True)):
            self._heartbeat()
            yield from map(bytes, self.chunks.filter(id=chunk_id).values_list("content", flat=True))

    def _progress(self, share: float) -> None:
        self.share = share / 2

    def _heartbeat(self) -> None:
        lanes.give_way()
        if time.monotonic() - self.began_at > READING_TIME.total_seconds():
            minutes = READING_TIME // timedelta(minutes=1)
            raise jobs.JobFailed(f"The file was not read within the limit of {minutes} minutes. Split it up.")
        if time.monotonic() - self.told_at >= 1:
            self._keep_lease()
            Import.objects.filter(id=self.upload.id).update(progress=max(0, min(int(self.share * 100), 99)))
            self.told_at = time.monotonic()

    def _keep_lease(self) -> None:
        if not jobs.this_attempt(self.job).update(due_at=timezone.now() + jobs.LEASE):
            raise jobs.JobCancelled

    def _save(self, verdicts: list[Verdict]) -> None:
        for purpose, theirs in by_purpose(verdicts, self.job.scope.purpose, self.job.args.get("allowed")).items():
            screen = self.screens.get(purpose) or self.screens.setdefault(purpose, self._screen_for(purpose))
            with locked_scope(screen.scope):
                self._keep_lease()
                screen.sift(theirs)
                insert([self._item(verdict, screen.scope) for verdict in theirs])

    def _screen_for(self, purpose: str) -> Screen:
        with locked(Actor.of(cast(Person, self.job.scope.owner)), purpose) as pair:
            scope = pair.scope(shared=False)
        return Screen(scope)

    def _item(self, verdict: Verdict, scope: Scope) -> ImportItem:
        """Make a row of the preview. One that the screen skipped keeps its words only if they are stored anyway."""
        item = ImportItem(upload=self.upload, position=verdict.position, disposition=verdict.disposition)
        item.code, item.reason = verdict.code, verdict.reason and _storable(verdict.reason)
        item.scope = None if scope.id == self.job.scope_id else scope
        if entry := verdict.entry:
            item.fingerprint = fingerprints.digest(scope.id, entry.text)
            item.text = entry.text if verdict.code in (None, "known", "duplicate") else None
            unwanted = {"text"} if entry.heading else {"text", "heading"}
            item.details = entry.model_dump(mode="json", exclude=unwanted, include={"kind"} if verdict.code else None)
        return item


def _storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)
