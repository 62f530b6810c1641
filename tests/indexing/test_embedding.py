"""Choosing an embedding model, losing it, and changing it."""

import queue
import select
import shutil
import threading
import time
from datetime import timedelta
from io import StringIO

import numpy as np
import onnx
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from huggingface_hub import try_to_load_from_cache
from onnx import helper, numpy_helper

from accounts.errors import Conflict
from memoryapp.indexing import embed
from memoryapp.indexing import reindex as indexing_reindex
from memoryapp.indexing.queries import unembedded
from memoryapp.jobs.queue import FIRST_WAIT
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Embedding
from memoryapp.search import embedder
from memoryapp.search.local_model import LocalModel
from tests.panel.visitors import Visitor, words
from tests.support.embeddings import POISON

pytestmark = pytest.mark.real_model

UNAVAILABLE = ["The embedding model is not available, so only keywords were searched."]
PUPPY, SALOON, OOLONG = "I have a puppy", "I drive a saloon", "I drink oolong"


def found(caller, query):
    return [record["text"] for record in caller.recall(query)["records"]]


def standing(admin):
    index = admin.get("/search-index")
    return index["state"], index["embedded"], index["waiting"], index["failed"]


def reindex():
    call_command("reindex", stdout=(output := StringIO()))
    return output.getvalue()


def take_turn(later=timedelta()):
    indexing_reindex.take_turn(timezone.now() + later)


@pytest.fixture
def three(alice, endpoint, settings, monkeypatch):
    """Three records of the first model's, just after a change to the second. A step takes one record."""
    records = [alice.remember(text) for text in (PUPPY, SALOON, OOLONG)]
    settings.EMBEDDING_MODEL = "second"
    monkeypatch.setattr(embed, "RECORDS_A_STEP", 1)
    endpoint.requests.clear()
    return records


def test_an_endpoint_gets_its_own_key_and_each_prefix(alice, endpoint, settings, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "another-programs")
    settings.EMBEDDING_QUERY_PREFIX, settings.EMBEDDING_DOCUMENT_PREFIX = "query: ", "passage: "
    alice.batch(PUPPY, SALOON)
    run_pending()
    assert found(alice, "dog") == [PUPPY]
    assert [body["input"] for body in endpoint.requests] == [
        [f"passage: {PUPPY}", f"passage: {SALOON}"],
        ["query: dog"],
    ]
    assert {(each["Authorization"], each["OpenAI-Organization"]) for each in endpoint.headers} == {
        ("Bearer stub-key", None)
    }


def test_an_endpoint_gets_no_credential_and_only_the_start_of_a_long_text(endpoint, settings):
    settings.EMBEDDING_CHARS = 100
    key = "wk_" + "0123456789abcdef" * 3
    assert all(embedder.embed([f"Use {key} today", f"{'x' * 80} {key}", "figs " * 100]))
    assert "0123456789" not in str(endpoint.texts)
    assert endpoint.texts[2] == "figs " * 20


def test_the_floor_decides_what_is_relevant(alice, endpoint, settings):
    alice.remember("A puppy in a saloon")
    assert found(alice, "dog") == ["A puppy in a saloon"]
    settings.EMBEDDING_FLOOR = 0.8
    assert found(alice, "dog") == []


def drip(http, _):
    http.answer(b"", headers={"Content-Length": 10**6})
    while True:
        http.wfile.write(b" ")
        time.sleep(0.01)


@pytest.mark.parametrize("dripping", [False, True])
def test_recall_waits_briefly_for_a_slow_endpoint_and_then_leaves_it_alone(alice, endpoint, settings, dripping):
    alice.remember(PUPPY)
    endpoint.act = drip if dripping else lambda *_: endpoint.closing.wait()
    settings.EMBEDDING_TIMEOUT_MS = 100
    context = alice.recall("puppy")
    assert ([record["text"] for record in context["records"]], context["warnings"]) == ([PUPPY], UNAVAILABLE)
    alice.remember(SALOON)
    assert found(alice, "my saloon") == [SALOON]
    assert {SALOON, "my saloon"}.isdisjoint(endpoint.texts)


@pytest.mark.parametrize(
    "reply",
    [
        "<html>",
        b"{",
        {"data": []},
        {"data": [None]},
        {"data": [{"embedding": "AAAA"}]},
        {"data": [{"embedding": []}]},
        {"data": [{"embedding": [0, 0]}]},
        {"data": [{"embedding": [1, None]}]},
        {"data": [{"embedding": [[1, 2]]}]},
        {"data": [{"embedding": [1], "index": 1}]},
        {"data": [{"embedding": [1]}] * 2},
    ],
)
def test_a_reply_that_is_no_vector_is_not_used(endpoint, reply):
    endpoint.act = lambda http, _: http.answer(reply)
    assert embedder.embed_query("figs") is None


def test_one_bad_record_of_three_blocks_no_other(alice, admin, endpoint, caplog):
    _, bad, _ = alice.batch(PUPPY, f"Rat {POISON} is in the shed", SALOON)
    run_pending()
    assert [found(alice, query) for query in ("dog", "car", "shed")] == [[PUPPY], [SALOON], [bad["text"]]]
    assert (standing(admin), alice.get("/scopes/release")["unindexed"]) == (("ready", 2, 0, 1), 1)
    assert "shed" not in caplog.text
    with pytest.raises(CommandError, match="failed on 1"):
        reindex()
    alice.correct(bad, OOLONG)
    assert standing(admin) == ("ready", 3, 0, 0)


def test_writes_go_on_in_an_outage_and_the_worker_catches_up_after_it(alice, admin, endpoint):
    indexing_reindex.adopt(timezone.now())
    take_turn()
    endpoint.act = lambda http, _: http.answer({}, 401)
    alice.remember(PUPPY)
    run_pending()
    take_turn()
    assert (found(alice, "puppy"), alice.recall("dog")["warnings"]) == ([PUPPY], UNAVAILABLE)
    assert standing(admin) == ("unavailable", 0, 1, 0)
    assert admin.get("/search-index")["error"] == "The provider answered with HTTP 401. Check the key."
    endpoint.act = endpoint.answer
    take_turn(timedelta(seconds=FIRST_WAIT))
    assert (standing(admin), found(alice, "dog")) == (("ready", 1, 0, 0), [PUPPY])


def test_a_stopped_reindex_resumes_and_vectors_never_mix(alice, admin, cedar_admin, endpoint, three):
    # Under the second model "car" has the vector that the puppy had under the first.
    assert (found(alice, "car"), found(alice, "saloon")) == ([], [SALOON])
    steps = indexing_reindex.reindex()
    next(steps)
    steps.close()
    assert (standing(admin), standing(cedar_admin)) == (("indexing", 1, 2, 0), ("ready", 0, 0, 0))
    assert (found(alice, "dog"), found(alice, "car")) == ([PUPPY], [])
    endpoint.requests.clear()
    first, *_, last = reindex().splitlines()
    assert first.startswith("1 of 3 records are embedded with second")
    assert (last, endpoint.texts) == ("Done: 3 of 3 records are embedded.", [SALOON, OOLONG])
    assert found(alice, "car") == [SALOON]


def test_the_worker_reindexes_by_itself_a_turn_at_a_time(alice, bob, admin, endpoint, three, monkeypatch):
    monkeypatch.setattr(indexing_reindex, "SECONDS_A_TURN", 0)
    indexing_reindex.adopt(timezone.now())
    for embedded in (1, 2):
        take_turn()
        assert standing(admin) == ("indexing", embedded, 3 - embedded, 0)
    assert "2 of 3 memories and messages can be found by meaning" in words(Visitor("admin", "admin").opens("jobs"))
    assert "1 can be found only by its words" in words(Visitor("alice").opens("home"))
    take_turn()
    theirs = [text for text in endpoint.texts if text in (PUPPY, SALOON, OOLONG)]
    assert (standing(admin), theirs) == (("ready", 3, 0, 0), [PUPPY, SALOON, OOLONG])


def test_the_worker_takes_over_from_a_reindex_that_died(admin, three):
    steps = indexing_reindex.reindex()
    next(steps)
    take_turn()
    assert standing(admin) == ("indexing", 1, 2, 0)
    take_turn(indexing_reindex.LEASE)
    assert standing(admin) == ("ready", 3, 0, 0)


def test_processes_that_are_set_differently_do_not_undo_each_other(alice, admin, settings, three):
    indexing_reindex.adopt(timezone.now())
    take_turn()
    settings.EMBEDDING_MODEL = "first"
    alice.batch("A red car")
    run_pending()
    take_turn(indexing_reindex.REST)
    assert (standing(admin), found(alice, "dog")) == (("mismatched", 1, 3, 0), [])
    assert sorted(found(alice, "saloon")) == ["A red car", SALOON]
    settings.EMBEDDING_MODEL = "second"
    assert found(alice, "dog") == [PUPPY]
    take_turn()
    assert standing(admin) == ("ready", 4, 0, 0)


def test_a_reindex_stops_once_another_model_is_adopted(settings, three):
    steps = indexing_reindex.reindex()
    next(steps)
    settings.EMBEDDING_MODEL = "first"
    indexing_reindex.adopt(timezone.now())
    settings.EMBEDDING_MODEL = "second"
    with pytest.raises(Conflict, match="started with first"):
        next(steps)
    assert Embedding.objects.filter(model=embedder.model_name()).count() == 1


def test_a_vector_of_words_that_changed_meanwhile_is_dropped(alice, endpoint, three):
    step = embed.take_step(unembedded(), embed.START)
    alice.erase(three[0])
    embed.save(step)
    step = embed.take_step(unembedded(), embed.START)
    endpoint.act = lambda http, _: http.answer({}, 503)
    alice.correct(three[1], "Green tea")
    embed.save(step)
    assert [str(each.record_id) for each in Embedding.objects.all()] == [three[2]["id"]]


def test_the_terms_of_a_sentence_that_was_erased_meanwhile_are_not_stored(alice, endpoint):
    [turn] = alice.batch("I keep a quokka. It rains today.", kind="message", conversation="chat-1")
    fact = alice.remember("I keep a quokka.")
    step = embed.take_step(unembedded(), embed.START)
    assert any(b"quokka" in each for each in step.analyses.values())
    alice.erase(fact, sources=True)
    embed.save(step)
    run_pending()
    [stored] = Embedding.objects.filter(record_id=turn["id"]).values_list("analysis", flat=True)
    assert (b"quokka" in bytes(stored), b"rain" in bytes(stored)) == (False, True)


def test_a_model_that_does_not_answer_is_not_adopted(admin, endpoint, settings, three):
    endpoint.act = lambda http, _: http.answer({}, 404)
    with pytest.raises(CommandError, match=r"Check the address and the model's name\. Nothing was changed"):
        reindex()
    settings.EMBEDDING_MODEL = "first"
    assert standing(admin) == ("ready", 3, 0, 0)


def test_a_model_of_another_size_behind_the_same_name_is_noticed(alice, endpoint, settings, caplog):
    alice.remember(PUPPY)
    endpoint.act = lambda http, _: http.answer({"data": [{"embedding": [1, 0]}]})
    context = alice.recall("puppy")
    assert ([record["text"] for record in context["records"]], context["warnings"]) == ([PUPPY], UNAVAILABLE)
    assert "change WELLKEPT_EMBEDDING_EDITION" in caplog.text
    settings.EMBEDDING_EDITION += "2"
    reindex()
    assert (found(alice, "dog"), alice.recall("dog")["warnings"]) == ([PUPPY], [])


def test_a_reindex_that_loses_its_model_keeps_what_it_made(admin, endpoint, three):
    endpoint.act = lambda http, body: http.answer({}, 503) if SALOON in endpoint.texts else endpoint.answer(http, body)
    with pytest.raises(CommandError, match=r"HTTP 503\. What was embedded is kept"):
        reindex()
    assert standing(admin) == ("indexing", 1, 2, 0)


def test_whatever_changes_a_records_vector_changes_the_name_it_is_kept_under(settings):
    names = [embedder.model_name()]
    settings.EMBEDDING_QUERY_PREFIX, settings.EMBEDDING_FLOOR, settings.EMBEDDING_KEY = "query: ", 0.5, "another"
    assert embedder.model_name() == names[0] == "Xenova/all-MiniLM-L6-v2"
    for name, value in {"POOLING": "cls", "DOCUMENT_PREFIX": "a ", "EDITION": "2", "URL": "http://127.0.0.1:9"}.items():
        setattr(settings, f"EMBEDDING_{name}", value)
        names.append(embedder.model_name())
    assert len(set(names)) == 5


@pytest.mark.parametrize("path", ["~no-such-user/model", "x" * 300])
def test_a_path_that_cannot_be_followed_leaves_keywords(alice, settings, path):
    settings.EMBEDDING_MODEL = path
    alice.remember(PUPPY)
    assert (found(alice, "puppy"), alice.recall("dog")["warnings"]) == ([PUPPY], UNAVAILABLE)


def test_a_folder_is_loaded_with_its_pooling_and_known_by_its_weights(settings, tmp_path):
    usual = embedder.embed_query("figs")
    (tmp_path / "onnx").mkdir()
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(try_to_load_from_cache(settings.EMBEDDING_MODEL, name), tmp_path / name)
    settings.EMBEDDING_MODEL, settings.EMBEDDING_POOLING = str(tmp_path), "cls"
    vector, before = embedder.embed_query("figs"), embedder.model_name()
    assert len(vector) == len(usual)
    assert vector != usual
    (tmp_path / name).write_bytes(b"Other weights")
    embedder._name_of.cache_clear()  # As at the next start.
    assert embedder.model_name() != before


def test_one_patient_request_lets_a_cold_model_load(endpoint, settings):
    settings.EMBEDDING_TIMEOUT_MS = 50
    probed, outwaited, hung_up = threading.Event(), threading.Event(), queue.Queue()

    def loading(http, body):
        if body["input"] == ["ready"]:
            probed.set()
            outwaited.wait(30)
            hung_up.put(bool(select.select([http.connection], [], [], 0)[0]))
        endpoint.closing.wait()

    endpoint.act = loading
    assert embedder.embed_query("figs") is None and probed.wait(30)
    with pytest.raises(embedder.Unavailable):
        embedder._embedder().vectors(["figs"], 0.1)
    outwaited.set()
    assert hung_up.get(timeout=30) is False
    assert [body["input"] for body in endpoint.requests].count(["ready"]) == 1


def test_a_hub_model_with_separate_weights_positions_and_its_own_pooling(tmp_path, monkeypatch, settings):
    hub, cache = tmp_path / "hub", tmp_path / "cache"
    for folder in (hub, cache):
        (folder / "onnx").mkdir(parents=True)
    shutil.copy(try_to_load_from_cache(settings.EMBEDDING_MODEL, "tokenizer.json"), hub)
    nodes = [
        helper.make_node("Gather", ["table", "position_ids"], ["last_hidden_state"]),
        helper.make_node("ReduceMax", ["last_hidden_state"], ["sentence_embedding"], axes=[1], keepdims=0),
    ]
    inputs = [helper.make_tensor_value_info("position_ids", onnx.TensorProto.INT64, [1, "tokens"])]
    outputs = [helper.make_tensor_value_info(node.output[0], onnx.TensorProto.FLOAT, None) for node in nodes]
    table = numpy_helper.from_array(np.arange(1024, dtype=np.float32).reshape(512, 2), "table")
    graph = helper.make_graph(nodes, "model", inputs, outputs, [table])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(
        model, hub / "onnx/model_quantized.onnx", save_as_external_data=True, location="model_quantized.onnx_data"
    )
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, file: str(shutil.copy(hub / file, cache / file)))
    # Three tokens, with the marks at each end.
    assert LocalModel("tests/model", "mean").embed("dog").tolist() == [4, 5]
