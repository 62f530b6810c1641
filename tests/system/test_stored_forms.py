"""The forms in which digests, kept answers and the results of jobs are stored, and the upgrade to them."""

from uuid import UUID, uuid4

import pytest
from django.db import connection, connections
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.models import ManyToOneRel
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from accounts.models import Key, Person
from memoryapp.common import limits
from memoryapp.models import Context, Dependency, Job, Record, Replay, Revision, Scope, SeenMessage
from memoryapp.models.fields import PHRASES, PackedJSONField

PACKED = PackedJSONField()
ID = "00010a22-5c1f-4dba-9fca-61df9681ed27"
CAPTURED = {"results": [{"outcome": "stored", "reason": None, "record": ID}], "requests": [], "job": ID, "warnings": []}
TEXTS = st.text() | st.uuids().map(str) | st.sampled_from([ID.upper(), f'"{ID}', *map(bytes.decode, PHRASES)])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS, lambda each: st.lists(each) | st.dictionaries(TEXTS, each)
)


@given(VALUES)
def test_any_json_comes_back_as_it_was(value):
    assert PACKED.from_db_value(PACKED.get_prep_value(value), None, connection) == value


def test_what_is_stored_goes_on_meaning_the_same():
    stored = b"\x03\x04\0" + UUID(ID).bytes + b"}\x06\0" + UUID(ID).bytes + b"\x07"
    assert PACKED.get_prep_value(CAPTURED) == stored
    assert PACKED.from_db_value(stored, None, connection) == CAPTURED
    assert len(PHRASES) < 32


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL scans a table this small.")
def test_a_field_that_is_often_null_is_looked_up_by_its_index(db):
    digests = [uuid4() for _ in range(limits.TRANSCRIPT)]
    for rows in (
        *(Record.objects.filter(**{name: ID}) for name in ("context", "receipt", "content_digest", "key_digest")),
        *(Revision.objects.filter(**{name: ID}) for name in ("context", "editor", "editor_key")),
        SeenMessage.objects.filter(content__in=digests) | SeenMessage.objects.filter(given_id__in=digests),
        Dependency.objects.filter(revision__record=ID),
    ):
        assert "SCAN" not in rows.explain()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL scans a table this small.")
@pytest.mark.parametrize("deleted", [Person, Key, Scope, Context])
def test_a_deletion_finds_what_points_at_it_without_reading_whole_tables(db, deleted):
    fields = [each.field for each in deleted._meta.get_fields(include_hidden=True) if isinstance(each, ManyToOneRel)]
    plans = {str(field): field.model.objects.filter(**{field.attname: ID}).explain() for field in fields}
    assert plans
    assert [name for name, plan in plans.items() if "SCAN" in plan] == []


@pytest.fixture
def empty(db):
    """A connection that sees no tables."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("CREATE SCHEMA earlier; SET LOCAL search_path = earlier")
        yield connection
        return
    connections["earlier"] = DatabaseWrapper(connection.settings_dict | {"NAME": ":memory:"}, "earlier")
    yield connections["earlier"]
    del connections["earlier"]


@pytest.mark.postgresql
def test_the_upgrade_keeps_digests_answers_and_results(empty):
    loader = MigrationLoader(None)
    upgrade = loader.get_migration("memoryapp", "0029_store_turns_in_less_room")
    state = loader.project_state(upgrade.dependencies)
    with empty.schema_editor() as editor:
        for model in state.apps.get_models():
            editor.create_model(model)

    def add(label, **fields):
        return state.apps.get_model(label).objects.using(empty.alias).create(**fields).pk

    now, (key, form, request, chat, content, named) = timezone.now(), (uuid4() for _ in range(6))
    tenant = add("accounts.Tenant", slug="mesa")
    purpose = add("memoryapp.Purpose", tenant_id=tenant, slug="home")
    scope = add("memoryapp.Scope", tenant_id=tenant, settings_id=purpose, purpose="home")
    results = [None, {"outcomes": [{"turn": ID, "reason": 'é \\ "\n'}], "model_failures": 0}]
    for epoch, result in enumerate(results):
        add("memoryapp.Job", scope_id=scope, epoch=epoch, result=result, created_at=now, due_at=now)
    for ordinal, given_id in enumerate([named, None]):
        add(
            "memoryapp.SeenMessage",
            scope_id=scope,
            conversation=chat,
            ordinal=ordinal,
            content=content,
            given_id=given_id,
        )
    kept = {"status": 201, "created_at": now}
    add(
        "memoryapp.Replay",
        key_digest=key.hex + form.hex,
        request_digest=request.hex + key.hex,
        outline=CAPTURED,
        **kept,
    )
    add("memoryapp.Replay", key_digest=form.hex + key.hex, outline="sealed", **kept)
    empty.check_constraints()

    with empty.schema_editor() as editor:
        upgrade.apply(state, editor)

    replays = Replay.objects.using(empty.alias).values_list("request_digest", "outline")
    assert [replays.get(key_digest=key), replays.get(key_digest=form)] == [(request, CAPTURED), (None, "sealed")]
    seen = SeenMessage.objects.using(empty.alias).filter(conversation=chat, content=content)
    assert list(seen.order_by("ordinal").values_list("given_id", flat=True)) == [named, None]
    assert list(Job.objects.using(empty.alias).order_by("epoch").values_list("result", flat=True)) == results
