from uuid import UUID

import pytest

from memoryapp.access import manifests
from memoryapp.models import Context, Holding

pytestmark = pytest.mark.postgresql


@pytest.fixture(autouse=True)
def small_sheets(monkeypatch):
    monkeypatch.setattr(manifests, "SHEET_CONTEXTS", 2)


def holders(record):
    return {str(context_id) for context_id in manifests.holding([UUID(record["id"])])}


def test_a_correction_finds_its_contexts_in_full_sheets_and_in_the_last(alice):
    leeds = alice.remember("I live in Leeds.")
    alice.remember("I play the bassoon.")
    made = [alice.recall(query) for query in ["Leeds", "bassoon", "bassoon", "bassoon", "Leeds", "Leeds", "Leeds"]]
    assert holders(leeds) == {context["id"] for context in made if context["query"] == "Leeds"}
    assert alice.correct(leeds, "I live in York.")["outdated_contexts"] == 4
    assert Holding.objects.get(record_id=leeds["id"]).sheets == " 0 2"


def test_a_shared_record_is_found_in_everyones_contexts(alice, bob, source):
    freeze = source.remember("The release freeze starts on Friday.", kind="reference", shared=True)
    made = [caller.recall("release freeze") for caller in (alice, alice, alice, bob)]
    assert holders(freeze) == {context["id"] for context in made}


def test_contexts_are_still_found_after_others_are_deleted(alice):
    leeds, bassoon = alice.remember("I live in Leeds."), alice.remember("I play the bassoon.")
    kept, *gone = (alice.recall("Leeds")["id"] for _ in range(5))
    Context.objects.filter(id__in=gone).delete()
    later = {alice.recall("bassoon")["id"] for _ in range(4)}
    assert (holders(leeds), holders(bassoon)) == ({kept}, later)
