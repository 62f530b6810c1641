"""What the API tests ask of answers and of the database."""

import re
import subprocess
import uuid
from contextlib import contextmanager

from django.apps import apps
from django.db import connection, transaction

# Using a key is noted even when its request is refused.
BOOKKEEPING = {"last_used_at", "rate_minute", "rate_used", "retained_at"}
NOTES_USE = re.compile(r'UPDATE "accounts_key" SET "last_used_at" = %s WHERE')
READS = re.compile(r"\s*(SELECT|SAVEPOINT|RELEASE|ROLLBACK)\b")


def ids(*records):
    return [record["id"] for record in records]


def chosen(context):
    return ids(*context["records"])


def reasons(context):
    return {record["id"]: record["reason"] for record in context["records"]}


def omitted(context):
    return {each["id"]: each["reason"] for each in context["omitted"]}


def listed(page):
    return ids(*page["results"])


def remaining(receipt):
    return {each["store"]: each for each in receipt["remaining"]}


def pins(*records):
    return [{"id": record["id"], "version": record["version"]} for record in records]


def unknown_id():
    return str(uuid.uuid4())


def database():
    """Every row of every table."""
    quote, rows = connection.ops.quote_name, {}
    with connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            if model._meta.app_label in ("accounts", "memoryapp", "gate"):
                columns = [quote(each.column) for each in model._meta.local_fields if each.name not in BOOKKEEPING]
                cursor.execute(f"SELECT {', '.join(columns)} FROM {quote(model._meta.db_table)} ORDER BY 1")
                rows[model._meta.db_table] = cursor.fetchall()
    return rows


@contextmanager
def nothing_changes():
    before = database()
    yield
    assert database() == before


@contextmanager
def writes():
    """The statements of the block that could change a row. With none, there is no need to compare the database."""
    found = []

    def note(execute, sql, *rest):
        if not (READS.match(sql) or NOTES_USE.match(sql)):
            found.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield found


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def bytes_of(paths):
    """Read files from another process. Closing a database's file in this one would drop SQLite's locks on it."""
    return subprocess.run(["cat", "--", *paths], capture_output=True, check=False, stdin=subprocess.DEVNULL).stdout
