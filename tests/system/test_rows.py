"""Rows that are read and written without the ORM are what the ORM would make of them."""

from uuid import uuid4

import pytest
from django.utils import timezone

from accounts.models import Key, Person
from accounts.rows import Table, insert, new
from memoryapp.models import Context, Event, Job, Record, Replay, Scope

pytestmark = pytest.mark.postgresql


def fields_of(row):
    return row and {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


@pytest.mark.parametrize(
    ("model", "related"),
    [(Record, "head"), (Key, "person"), (Scope, "settings"), (Person, None), (Context, None), (Event, None)],
)
def test_a_table_reads_what_the_orm_reads(alice, model, related):
    alice.remember("Lives in Leeds.", key="home", value={"city": "Leeds"}, tags=["home"])
    alice.delete(f"/records/{alice.remember('Smokes.')['id']}")
    alice.recall("Where do I live?")
    read = {row.id: row for row in Table(model, related).where("1 = 1")}
    expected = list(model.objects.all())
    assert len(read) == len(expected) > 0
    for row in expected:
        assert fields_of(read[row.id]) == fields_of(row)
        assert not read[row.id]._state.adding
        assert not related or fields_of(getattr(read[row.id], related)) == fields_of(getattr(row, related))


def test_a_digest_that_is_inserted_is_found_by_the_orm(db):
    row = new(Replay, key_digest=uuid4(), status=201, outline={"id": str(uuid4())}, created_at=timezone.now())
    insert([row])
    assert fields_of(Replay.objects.get(key_digest=row.key_digest)) == fields_of(row)


def test_new_rows_share_no_default():
    one, other = new(Job), new(Job)
    assert (one.status, one.args, one._state.adding) == ("queued", {}, True)
    assert one.id != other.id
    assert one.args is not other.args
    with pytest.raises(TypeError, match="no column scope"):
        new(Job, scope=None)
