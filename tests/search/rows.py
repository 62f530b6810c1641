"""Rows written directly, and the ranking of them."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from django.db import transaction

from accounts.models import Person, Tenant
from memoryapp.models import Embedding, Purpose, Record, Revision, Scope
from memoryapp.search import embedder
from memoryapp.search.ranking import Ask, rank

NOW = datetime(2026, 10, 3, 9, tzinfo=UTC)
DAY = timedelta(days=1)
RECORD_FIELDS = {"kind", "status", "conversation", "pinned", "withheld"}


def new_scope():
    tenant = Tenant.objects.create(slug=uuid4().hex)
    owner = Person.objects.create(tenant=tenant, handle="alice")
    purpose = Purpose.objects.create(tenant=tenant, slug="home")
    return Scope.objects.create(tenant=tenant, owner=owner, purpose="home", settings=purpose)


@transaction.atomic
def put(scope, text, **fields):
    scope.counter += 1
    standing = {"kind": "report", "status": "active"} | {name: fields.pop(name) for name in RECORD_FIELDS & set(fields)}
    place = {"scope": scope, "tenant": scope.tenant, "owner": scope.owner, "position": scope.counter}
    record = Record(head_id=uuid4(), seq=scope.counter, created_at=NOW, updated_at=NOW, **place, **standing)
    record.save()
    said = {"origin": "person", "said_at": NOW} | fields
    Revision.objects.create(id=record.head_id, record=record, version=1, text=text, created_at=NOW, **said)
    if vector := embedder.embed([text])[0]:
        Embedding.objects.create(record=record, model=embedder.model_name(), vector=vector)
    return record.id


def change(scope, record_id, **fields):
    scope.counter += 1
    Record.objects.filter(id=record_id).update(seq=scope.counter, **fields)


def ranked(scope, query, applies_to=None, conversation=None, hidden=(), zone=UTC):
    return rank([scope], Ask(query, NOW, applies_to, conversation, frozenset(hidden), zone))


def ids(hits):
    return [hit.id for hit in hits]


def found(scope, query, **options):
    return ids(ranked(scope, query, **options).relevant)
