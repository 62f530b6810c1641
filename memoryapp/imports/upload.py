"""Taking in a file, and the job that reads it into items."""

import pickle
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import BinaryIO, cast
from uuid import UUID

from django.core.files import File
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.actor import Actor, zone_of
from accounts.errors import Invalid, Problem, TooLarge
from accounts.inputs import UNSTORABLE
from accounts.locks import writing
from accounts.outages import unless_outage
from accounts.rows import insert
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints
from memoryapp.common import limits
from memoryapp.common.choices import OPEN_JOBS
from memoryapp.common.sql import in_ids
from memoryapp.forgetting import erasers
from memoryapp.imports.inputs import REASONS, REMOVED, ImportEntry, NewImport
from memoryapp.imports.queries import get_import
from memoryapp.imports.readers.base import SKIPPED, Candidate, Reading, Unreadable
from memoryapp.imports.readers.read import read
from memoryapp.imports.screening import Screen, entry_of
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import ImportDiscarded
from memoryapp.models import Import, ImportChunk, ImportItem, Job
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked, locked_scope
from memoryapp.scopes.queries import find_scopes

CHUNK_BYTES = 4 * 2**20
ITEMS_A_WRITE = 500
LEASE = timedelta(seconds=120)
IMPORT_LIFE = timedelta(days=7)
UPLOAD_TIME = timedelta(hours=1)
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
            options = {"owner_in_file": new.owner, "conversations": new.conversations}
            job = jobs.enqueue(scope, "import", now, size=file.size)
            return Import.objects.create(id=import_id, scope=scope, job=job, created_at=now, **options)
    except Problem:
        _drop(ImportChunk.objects.filter(upload=import_id))
        raise


def _keep_file(import_id: UUID, file: File, now: datetime) -> None:
    try:
        for content in file.chunks(CHUNK_BYTES):
            ImportChunk.objects.create(upload=import_id, content=content, created_at=now)
    except Exception:
        # A file that filled the disk gives the room back. Whatever stays is dropped by `expire`.
        with unless_outage():
            _drop(ImportChunk.objects.filter(upload=import_id))
        raise


def _drop(chunks: QuerySet[ImportChunk]) -> None:
    """One at a time: SQLite overwrites what it deletes, and nobody else can write meanwhile."""
    for chunk_id in list(chunks.values_list("id", flat=True)):
        ImportChunk.objects.filter(id=chunk_id).delete()


def discard_import(*, actor: Actor, import_id: UUID, now: datetime) -> None:
    """Drop the file and its preview. What was accepted from it stays."""
    scope = get_import(actor, import_id).scope
    _drop(ImportChunk.objects.filter(upload=import_id))
    with locked_scope(scope):
        get_import(actor, import_id).job.delete()
        ledger.note(now, ImportDiscarded(tenant=actor.tenant_id, upload=import_id))
    erasers.scrub()


def expire(now: datetime) -> None:
    """Drop old previews, and any file that no job will read."""
    waiting = Import.objects.filter(job__status__in=OPEN_JOBS).values("id")
    unread = ImportChunk.objects.exclude(upload__in=waiting)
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
            _drop(reader.chunks)
            upload.items.all().delete()
        raise jobs.JobFailed(str(ending)) if isinstance(ending, Unreadable) else ending from None
    erasers.scrub()


class _Reader:
    def __init__(self, job: Job, upload: Import) -> None:
        self.job, self.upload = job, upload
        zone = zone_of(job.scope.owner)
        self.reading = Reading(upload.owner_in_file, upload.conversations, zone, self._progress, self._working)
        self.chunks = ImportChunk.objects.filter(upload=upload.id)
        self.screen = Screen(job.scope)
        self.count = 0
        self.share = 0.0
        self.began_at = self.told_at = time.monotonic()
        self.firsts: dict[tuple[UUID, str], UUID] = {}
        self.more_places: dict[UUID, list[str]] = defaultdict(list)

    def run(self) -> None:
        self.upload.items.all().delete()
        with tempfile.TemporaryFile() as file:
            for content in self._chunks():
                file.write(content)
            if not file.tell() or file.tell() < self.job.args.get("size", 0):
                raise Unreadable("The file is no longer kept. Upload it again.")
            file.seek(0)
            items = map(self._item, self._once_all_read(read(cast(BinaryIO, file), self.reading)))
            while batch := list(islice(items, ITEMS_A_WRITE)):
                self._save(batch)
        repeated = iter(self.more_places)
        while ids := list(islice(repeated, ITEMS_A_WRITE)):
            self._add_places(ids)
        with jobs.saving(self.job, timezone.now()):
            self.finish()
        _drop(self.chunks)

    def _once_all_read(self, candidates: Iterator[Candidate]) -> Iterator[Candidate]:
        """Checking and saving take far longer than reading, so a file that will be refused is refused before them."""
        total = 0
        with tempfile.TemporaryFile() as spool:
            for total, candidate in enumerate(candidates, 1):
                if total > limits.SCOPE_RECORDS:
                    raise Unreadable(f"The file holds more than {limits.SCOPE_RECORDS:,} entries. Split it up.")
                pickle.dump(candidate, spool)
            spool.seek(0)
            for done in range(total):
                self.share = (1 + done / total) / 2
                self._working()
                yield pickle.load(spool)

    def _add_places(self, ids: list[UUID]) -> None:
        with locked_scope(self.job.scope):
            self._keep_lease()
            for item in ImportItem.objects.filter(id__in=in_ids(ids), text__isnull=False):
                item.details["places"] += self.more_places[item.id][:MOST_NOTES]
                item.save(update_fields=["details"])

    def finish(self) -> None:
        reading = self.reading
        warnings = list(dict.fromkeys(reading.warnings))
        if len(warnings) > MOST_NOTES:
            warnings[MOST_NOTES:] = [f"There were {len(warnings) - MOST_NOTES:,} more warnings."]
        found = {"format": reading.format, "warnings": _storable(warnings), "owners": _storable(reading.owners)}
        Import.objects.filter(id=self.upload.id).update(progress=100, **found)

    def _chunks(self) -> Iterator[bytes]:
        for chunk_id in list(self.chunks.order_by("id").values_list("id", flat=True)):
            self._working()
            yield from map(bytes, self.chunks.filter(id=chunk_id).values_list("content", flat=True))

    def _progress(self, share: float) -> None:
        self.share = share / 2

    def _working(self) -> None:
        if time.monotonic() - self.began_at > READING_TIME.total_seconds():
            minutes = READING_TIME // timedelta(minutes=1)
            raise jobs.JobFailed(f"The file was not read within the limit of {minutes} minutes. Split it up.")
        if time.monotonic() - self.told_at >= 1:
            self._keep_lease()
            Import.objects.filter(id=self.upload.id).update(progress=max(0, min(int(self.share * 100), 99)))
            self.told_at = time.monotonic()

    def _keep_lease(self) -> None:
        if not jobs.this_attempt(self.job).update(due_at=timezone.now() + LEASE):
            raise jobs.JobCancelled

    def _save(self, pairs: list[tuple[ImportItem, ImportEntry | None]]) -> None:
        readable = [(item, entry) for item, entry in pairs if entry]
        with locked_scope(self.job.scope):
            self._keep_lease()
            obstacles = self.screen.obstacles([entry for _, entry in readable])
            for (item, entry), code in zip(readable, obstacles, strict=True):
                if code == REMOVED or (code and item.disposition != SKIPPED):
                    _skip(item, code, keep_text=code == "known")
                elif item.disposition != SKIPPED and entry.whole is None:
                    self._merge(item, entry)
            insert([item for item, _ in pairs])

    def _item(self, candidate: Candidate) -> tuple[ImportItem, ImportEntry | None]:
        self.count += 1
        reason = candidate.reason and _storable([candidate.reason])[0]
        item = ImportItem(upload=self.upload, position=self.count, disposition=candidate.disposition, reason=reason)
        try:
            entry = entry_of(candidate)
        except Problem as problem:
            if problem.code in REASONS:
                _skip(item, problem.code, keep_text=False)
            elif item.disposition != SKIPPED:
                item.disposition, item.code = SKIPPED, problem.code
                item.reason = f"It cannot be stored. {problem.detail}"
            return item, None
        item.text, item.details = entry.text, entry.model_dump(mode="json", exclude={"text"})
        item.fingerprint = fingerprints.digest(self.job.scope_id, entry.text)
        return item, entry

    def _merge(self, item: ImportItem, entry: ImportEntry) -> None:
        first = self.firsts.setdefault((entry.identity, item.disposition), item.id)
        if first != item.id:
            self.more_places[first] += entry.places
            _skip(item, "duplicate", keep_text=True)


def _skip(item: ImportItem, code: str, *, keep_text: bool) -> None:
    item.disposition, item.code, item.reason, item.details = SKIPPED, code, REASONS[code], {}
    item.text = item.text if keep_text else None


def _storable(texts: list[str]) -> list[str]:
    return [UNSTORABLE.sub("\ufffd", text) for text in texts]
