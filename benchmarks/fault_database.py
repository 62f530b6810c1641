"""Reading what a fault run left in the database. It is plain SQL, so that no code under test has a say."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

import psycopg

from benchmarks.fault_history import MARK, Job, Place, Record, Revision, State, Version

OPEN = "status IN ('queued', 'running')"


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """To a PostgreSQL URL, or the path of an SQLite file."""
    if address.startswith("postgres://"):
        with psycopg.connect(address, autocommit=True) as database:
            yield database
    else:
        with closing(sqlite3.connect(address, timeout=60, isolation_level=None)) as database:
            yield database


@contextmanager
def snapshot(database: Any) -> Iterator[None]:
    database.execute("BEGIN" if isinstance(database, sqlite3.Connection) else "BEGIN ISOLATION LEVEL REPEATABLE READ")
    try:
        yield
    finally:
        database.execute("ROLLBACK")


def open_jobs(database: Any) -> int:
    """Webhooks' deliveries among them, and large changes that are not whole yet."""
    queries = (f"SELECT count(*) FROM memoryapp_{table} WHERE {OPEN}" for table in ("job", "delivery"))
    return sum(database.execute(query).fetchone()[0] for query in queries) + large_changes(database)


def large_changes(database: Any) -> int:
    return int(database.execute("SELECT count(*) FROM memoryapp_largechange").fetchone()[0])


def job_just_begun(database: Any) -> Callable[[], bool]:
    """Asks whether a job is running that was not at first. One whose worker was killed only seems to be."""
    query = "SELECT id, attempts FROM memoryapp_job WHERE status = 'running'"
    before = set(database.execute(query))
    return lambda: not before.issuperset(database.execute(query))


def end_waits(database: Any) -> None:
    """Make every open job overdue, as if its lease had run out. The workers' sweep must still find it."""
    for table in ("job", "delivery"):
        database.execute(f"UPDATE memoryapp_{table} SET due_at = created_at WHERE {OPEN}")
    database.execute("UPDATE memoryapp_webhook SET busy_until = NULL")


def read_state(database: Any, *, embeds: bool) -> State:
    def rows(query: str) -> Iterator[list[Any]]:
        for row in database.execute(query):
            yield [value.hex if isinstance(value, UUID) else value for value in row]

    state, places = State(embeds=embeds), {}
    for scope, tenant, owner, purpose, written, size in rows(
        "SELECT s.id, t.slug, p.handle, s.purpose, s.written, s.size FROM memoryapp_scope s"
        " JOIN accounts_tenant t ON t.id = s.tenant_id LEFT JOIN accounts_person p ON p.id = s.owner_id"
    ):
        places[scope] = Place(tenant, owner, purpose)
        state.counts[places[scope]] = (written, size)
    records = state.records
    for record, scope, kind, status, version, head, created_at, receipt, vector in rows(
        "SELECT r.id, r.scope_id, r.kind, r.status, r.version, h.version, r.created_at, r.receipt_id, e.record_id"
        " FROM memoryapp_record r LEFT JOIN memoryapp_revision h ON h.id = r.head_id"
        " LEFT JOIN memoryapp_embedding e ON e.record_id = r.id"
    ):
        found = {"embedded": bool(vector), "receipt": bool(receipt), "summary": kind == "summary"}
        found |= {"turn": kind == "message", "evidence": kind == "state"}
        records[record] = Record(places[scope], status, version, head, created_at=str(created_at), **found)
    for (record,) in rows("SELECT id FROM memoryapp_record WHERE withheld"):
        records[record].withheld = True
    for record, version, text, count in rows("SELECT record_id, version, text, parent_count FROM memoryapp_revision"):
        # A reply does not rest on what it was given: it outlives that, less the sentences that draw on it.
        count = 0 if records[record].turn else count
        records[record].revisions[version] = Revision(tuple(MARK.findall(text)), parent_count=count)
    for record, version, parent, pinned in rows(
        "SELECT v.record_id, v.version, d.parent_id, d.parent_version FROM memoryapp_dependency d"
        " JOIN memoryapp_revision v ON v.id = d.revision_id"
    ):
        if not records[record].turn:
            records[record].revisions[version].parents.append(Version(parent, pinned))
    for summary, source in rows("SELECT recipe_id, record_id FROM memoryapp_recipe_sources"):
        records[summary].sources.append(source)
    for (record,) in rows("SELECT subject FROM memoryapp_event WHERE action = 'record.corrected'"):
        records[record].audited_corrections += 1
    for job, kind, status, record, attempts, *times in rows(
        "SELECT id, kind, status, record_id, attempts, created_at, coalesce(finished_at, created_at) FROM memoryapp_job"
    ):
        queued, ended = (datetime.fromisoformat(str(each)) for each in times)
        state.jobs[job] = Job(kind, status, record, attempts, (ended - queued).total_seconds())
    for job, record in rows("SELECT job_id, record_id FROM memoryapp_jobinput"):
        state.jobs[job].inputs.append(record)
    for action, assessment in rows("SELECT id, assessment_id FROM gate_action"):
        state.actions[action] = assessment
    if isinstance(database, sqlite3.Connection):
        reports = [*rows("PRAGMA integrity_check"), *rows("PRAGMA foreign_key_check")]
        state.damage = [str(report) for report in reports if report != ["ok"]]
    return state
