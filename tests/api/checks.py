"""What the API tests ask of answers and of the database."""

import uuid
from contextlib import contextmanager

from django.apps import apps
from django.db import connection, transaction

# Using a key is noted even when its request is refused.
BOOKKEEPING = {"last_used_at", "rate_minute", "rate_used"}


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


def pins(*records):
    return [{"id": record["id"], "version": record["version"]} for record in records]


def unknown_id():
    return str(uuid.uuid4())


def database():
    """Every row of every table."""
    quote, rows = connection.ops.quote_name, {}
    with connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            if model._meta.app_label in ("accounts", "memoryapp"):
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
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
