"""mem0's own clients against a running Wellkept."""

import asyncio
import json
import runpy
from pathlib import Path

import httpx
import pytest
from django.core.management import call_command
from django.db import connection
from mem0 import AsyncMemoryClient, MemoryClient
from mem0.client.types import AddMemoryOptions, DeleteAllMemoryOptions
from mem0.exceptions import MemoryError as Refusal

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Revision
from memoryapp.search import embedder

ALICE = {"user_id": "alice"}
# Loading the certificate store takes longer than most of these tests.
PLAIN_HTTP = {"verify": False, "trust_env": False}


def connect(live, kind="app", default_purpose="release", **fields):
    key = live.key("admin", kind, default_purpose=default_purpose, **fields)
    return MemoryClient(api_key=key, host=live.url, client=httpx.Client(**PLAIN_HTTP))


@pytest.fixture
def mem0(live):
    return connect(live)


def keep(mem0, text, user_id="alice", **options):
    return mem0.add(text, user_id=user_id, infer=False, **options)["results"][0]["id"]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def texts(answer):
    return sorted(each["memory"] for each in answer["results"])


def refusal(action, *arguments, **options):
    with pytest.raises(Refusal) as raised:
        action(*arguments, **options)
    assert raised.value.debug_info["status_code"] < 500
    assert raised.value.message == raised.value.details["detail"]
    return raised.value.details["code"]


def is_stored(words):
    return Revision.objects.filter(text__contains=words).exists()


def test_a_memory_from_add_to_delete(mem0, alice):
    chat = [{"role": "system", "content": "Be brief."}, user("I live in Leeds."), assistant("Leeds is lovely.")]
    labels = {"run_id": "r1", "agent_id": "guide", "app_id": "web"}
    added = mem0.add(chat, AddMemoryOptions(filters=ALICE | labels, metadata={"n": 1}, expiration_date="2999-01-31"))
    assert (texts(added), added["skipped"]) == (["I live in Leeds."], [{"index": 0, "reason": "system"}])
    id = added["results"][0]["id"]
    assert mem0.get(id).items() >= (ALICE | labels | {"metadata": {"n": 1}, "expiration_date": "2999-01-31"}).items()
    assert mem0.add(chat, filters=ALICE | labels)["results"] == []

    found = mem0.search("Where do I live?", filters=ALICE)
    assert [each["id"] for each in found["results"]] == [id]
    updated = mem0.update(id, text="I live in York.", expiration_date=None, timestamp="2026-01-02T03:04:05Z")
    assert (updated["memory"], updated["metadata"], updated["expiration_date"]) == ("I live in York.", {"n": 1}, None)
    assert alice.get(f"/contexts/{found['context']}")["current"] is False
    assert "Leeds" not in alice.recall("Leeds", conversation="r1", history="full")["text"]
    assert [(each["event"], each["old_memory"], each["new_memory"]) for each in mem0.history(id)] == [
        ("ADD", None, "I live in Leeds."),
        ("UPDATE", "I live in Leeds.", "I live in York."),
    ]
    assert {"record.read", "history.read"} <= {each["action"] for each in alice.get("/activity")["results"]}

    mem0.delete(id)
    assert not is_stored("Leeds") and not is_stored("York")
    assert {refusal(call, id) for call in (mem0.get, mem0.history, mem0.delete)} == {"not_found"}
    assert refusal(mem0.add, chat, filters=ALICE | labels) == "previously_removed"
    assert texts(mem0.add([*chat, user("I cycle.")], filters=ALICE | labels)) == ["I cycle."]
    assert not is_stored("Leeds")
    [said_anew] = mem0.add("I live in Leeds.", **ALICE)["results"]
    assert mem0.get(said_anew["id"]).items() >= {"memory": "I live in Leeds.", "run_id": None}.items()


def test_the_async_client(live):
    key, name = live.key("admin", "app", default_purpose="release", erase_across_people=True), "zoë/1 %2F?"

    async def use(client):
        async with client:
            added = await client.add([user("I like tea."), user("I like jam."), user("I row.")], user_id=name)
            tea, jam, _ = (each["id"] for each in added["results"])
            await client.update(tea, text="I like coffee.")
            await client.batch_update([{"memory_id": jam, "text": "I like honey."}])
            assert texts(await client.search("like", filters={"user_id": name})) == ["I like coffee.", "I like honey."]
            assert ((await client.get(tea))["user_id"], len(await client.history(tea))) == (name, 2)
            await client.delete(tea)
            await client.batch_delete([{"memory_id": jam}])
            assert texts(await client.get_all(filters={"user_id": name})) == ["I row."]
            await client.add("I sail.", user_id="bob")
            await client.delete_all(user_id="bob")
            assert [each["name"] for each in (await client.users())["results"]] == [name]
            await client.reset()
            assert (await client.users())["count"] == 0

    asyncio.run(use(AsyncMemoryClient(api_key=key, host=live.url, client=httpx.AsyncClient(**PLAIN_HTTP))))


def test_a_write_that_waits_repeats_or_is_paused_says_so(mem0, alice):
    added = mem0.add([user("I like tea."), assistant("She is shy."), {"role": "system"}], infer=False, **ALICE)
    assert [each["event"] for each in added["results"]] == ["ADD", "PROPOSED"]
    assert added["skipped"] == [{"index": 2, "reason": "not_spoken"}]
    tea, guess = (each["id"] for each in added["results"])
    assert (refusal(mem0.get, guess), refusal(mem0.update, guess, text="Bold.")) == ("not_found", "not_active")
    for labels, event in [({}, "NONE"), ({"metadata": {"a": 1}}, "UPDATE"), ({"agent_id": "x"}, "UPDATE")]:
        [again] = mem0.add("I like tea.", infer=False, **ALICE, **labels)["results"]
        assert (again["id"], again["event"]) == (tea, event)
    assert texts(mem0.get_all(filters=ALICE | {"metadata": {"a": 1}, "agent_id": "x"})) == ["I like tea."]
    source = {"id": tea, "version": alice.get(f"/records/{tea}")["version"]}
    summary = alice.remember("I like tea.", kind="summary", depends_on=[source])["id"]
    alice.patch("/scopes/release", assistant_writes="review")
    assert refusal(mem0.update, summary, text="She likes tea.") == "needs_review"
    assert [each["action"] for each in alice.get("/proposals")["results"]] == ["create"]
    mem0.delete(summary)

    alice.patch("/me", capture_paused=True, recall_paused=True)
    assert {refusal(mem0.add, "I ski.", infer=infer, **ALICE) for infer in (True, False)} == {"capture_paused"}
    assert mem0.get_all(filters=ALICE)["results"] == mem0.search("tea", filters=ALICE)["results"] == []
    assert refusal(mem0.get, tea) == refusal(mem0.history, tea) == "not_found"
    assert "memory" not in mem0.update(tea, metadata={})
    alice.patch("/me", capture_paused=False, recall_paused=False)
    assert texts(mem0.add([user("I ski."), user("I row.")], **ALICE)) == ["I row."]


def test_a_model_extracts_in_the_background(mem0, provider, settings):
    settings.LLM_PROVIDER = "openai"
    said = {"quote": "I live in Leeds", "text": "Lives in Leeds", "kind": "fact"}
    provider.will_say({"memories": [said | {"relation": "new", "other": None}]})
    added = mem0.add("Hello! I live in Leeds.", run_id="r1", **ALICE)
    assert (added["status"], added["results"]) == ("PENDING", [])
    assert texts(mem0.add("Hi! I row.", metadata={"a": 1}, **ALICE)) == ["Hi! I row."]
    run_pending()
    [found] = mem0.get_all(filters=ALICE | {"run_id": "r1"})["results"]
    assert (found["memory"], found["origin"], len(provider.requests)) == ("Lives in Leeds", "model", 1)
    mem0.delete(found["id"], delete_linked=True)
    assert not is_stored("Leeds")


def test_with_no_model_a_fact_is_kept_once(mem0):
    assert texts(mem0.add("Hello! I live in Leeds.", **ALICE)) == ["Hello! I live in Leeds."]
    run_pending()
    assert texts(mem0.get_all(filters=ALICE)) == ["Hello! I live in Leeds."]


def test_filters_narrow_lists_searches_and_deletions(mem0, alice):
    first = mem0.get(keep(mem0, "tea a", run_id="r1", agent_id="x", metadata={"n": 1}))
    keep(mem0, "tea b", run_id="r2", app_id="web", metadata={"n": 2})
    alice.remember("tea c", tags=["food"], kind="preference")
    alice.remember("tea d", purpose="home")
    keep(mem0, "tea e", "bob", run_id="r1")
    keep(mem0, "tea f", expiration_date="2001-01-01")
    for filters, beside, expected in [
        ({}, {}, "abc"),
        ({"run_id": "*"}, {}, "ab"),
        ({"run_id": {"ne": "r1"}}, {}, "bc"),
        ({"AND": [{"run_id": {"in": ["r1", "r2"]}}, {"agent_id": "x"}]}, {}, "a"),
        ({"OR": [{"app_id": "web"}, {"categories": {"in": ["food"]}}]}, {}, "bc"),
        ({"NOT": [{"metadata": {"n": 1}}]}, {}, "bc"),
        ({"memory_ids": [first["id"]]}, {}, "a"),
        ({"created_at": {"lte": first["created_at"]}}, {}, "a"),
        ({"updated_at": {"lt": "2001-01-01"}}, {}, ""),
        ({}, {"categories": ["food"]}, "c"),
        ({}, {"metadata": {"n": 2}, "start_date": "2001-01-01", "end_date": "2999-01-01"}, "b"),
    ]:
        asked = {"filters": ALICE | filters, **beside}
        assert texts(mem0.get_all(**asked)) == texts(mem0.search("tea", **asked)) == [f"tea {x}" for x in expected]
    assert texts(mem0.search("tea", filters=ALICE | {"run_id": "r1"}, top_k=1)) == ["tea a"]
    assert mem0.search("unrelated", filters=ALICE, threshold=0.5)["results"] == []

    mem0.delete_all(DeleteAllMemoryOptions(filters={"AND": [ALICE, {"run_id": "r1"}]}))
    mem0.delete_all(metadata={"n": 2}, **ALICE)
    assert texts(mem0.get_all(filters=ALICE)) == ["tea c"]
    mem0.delete_all(filters=ALICE)
    assert [x for x in "abcdef" if is_stored(f"tea {x}")] == ["d", "e"]
    assert mem0.delete_all(filters={"user_id": "nobody"})["erased"] == 0


def test_what_is_not_understood_is_refused_and_changes_nothing(mem0):
    id = keep(mem0, "I like tea.")
    deep = ALICE
    for _ in range(40):
        deep = {"AND": [deep]}
    nobody = [{}, "alice", {"user_id": "*"}, {"user_id": ""}, {"user_id": ["alice"]}, {"agent_id": "x"}]
    nobody += [{"NOT": [ALICE]}, {"OR": [ALICE, {"run_id": "r"}]}, {"AND": [ALICE, {"user_id": "bob"}]}, deep]
    unclear = [{"colour": "red"}, {"run_id": None}, {"run_id": {}}, {"run_id": {"like": "r"}}, {"run_id": []}]
    unclear += [{"AND": []}, {"OR": [{}]}, {"metadata": {}}, {"metadata": {"n": {"gt": 1}}}, {"memory_ids": ["x"]}]
    unclear += [{"created_at": {"gte": when}} for when in ("soon", "2026-13-45", "0001-01-01", 5, None, [])]
    for filters in [*nobody, *(ALICE | each for each in unclear)]:
        for call in (mem0.get_all, mem0.delete_all, lambda **options: mem0.search("tea", **options)):
            assert refusal(call, filters=filters) in ("invalid", "too_large"), filters
    for query in [{}, {"run_id": "r"}, ALICE | {"run_id": ""}, ALICE | {"runid": "r"}, ALICE | {"filters": "{1: {2}}"}]:
        assert refusal(mem0.delete_all, **query) == "invalid", query
    for options in [{"immutable": True}, {"timestamp": 1e15}, {"expiration_date": "9999-12-31"}, {"filters": []}]:
        assert refusal(mem0.add, "I row.", **ALICE, **options) == "invalid", options
    assert refusal(mem0.add, "I row.", agent_id="x") == refusal(mem0.delete_users, agent_id="x") == "invalid"
    assert refusal(mem0.add, "I row. " * 5000, **ALICE) == "too_large"
    assert refusal(mem0.search, "tea", filters=ALICE, top_k=501) == "invalid"
    assert refusal(mem0.delete, "") == refusal(mem0.delete, "x") == refusal(mem0.feedback, id) == "not_found"
    assert refusal(mem0.project.get) == refusal(mem0.get_webhooks, mem0.project_id) == "not_found"
    assert texts(mem0.get_all(filters=ALICE)) == ["I like tea."]


def test_an_id_reaches_only_the_keys_tenant_and_purposes(live, mem0, alice, admin):
    id = keep(mem0, "I like tea.")
    others = [connect(live, tenant="cedar"), connect(live, default_purpose="home", purposes=["home"])]
    not_memories = [admin.reference("Tea is at four.")["id"], alice.say("Hello there.")["id"]]
    for client, target in [*((each, id) for each in others), *((mem0, each) for each in not_memories)]:
        named = [{"memory_id": target}]
        codes = {refusal(call, target) for call in (client.get, client.history, client.delete)}
        codes |= {refusal(client.update, target, text="x"), refusal(client.batch_delete, named)}
        assert codes | {refusal(client.batch_update, [named[0] | {"text": "x"}])} == {"not_found"}
    for client in others:
        assert client.users()["results"] == client.search("tea", filters=ALICE)["results"] == []
        client.delete_all(filters=ALICE)
    assert connect(live, default_purpose="home").get(id)["memory"] == "I like tea."
    assert texts(mem0.search("tea", filters=ALICE)) == ["I like tea."]

    for fields, why in [({"kind": "person"}, "app key"), ({"default_purpose": None}, "default purpose")]:
        with pytest.raises(ValueError, match=why):
            connect(live, **fields)
    with pytest.raises(ValueError, match="not valid"):
        MemoryClient(api_key="wrong", host=live.url, client=httpx.Client(**PLAIN_HTTP))


def test_batches_are_all_or_nothing_and_embed_outside_the_locks(live, monkeypatch):
    mem0 = connect(live, erase_across_people=True)
    locked = []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: locked.append(connection.in_atomic_block) or embed(texts))
    ids = [
        each["id"]
        for name in ("alice", "bob")
        for each in mem0.add([user("One."), user("Two.")], user_id=name)["results"]
    ]
    changes = [{"memory_id": id, "text": f"New {number}."} for number, id in enumerate(ids)]
    assert refusal(mem0.batch_update, [*changes[:3], {"memory_id": ids[3]}]) == "invalid"
    assert not is_stored("New")
    mem0.batch_update(changes)
    assert locked and not any(locked)
    named = [{"memory_id": id} for id in ids]
    mem0.batch_delete(named[1:3])
    assert refusal(mem0.batch_delete, named) == "not_found"
    assert [mem0.get(id)["memory"] for id in ids[::3]] == ["New 0.", "New 3."]


def test_only_a_key_with_the_right_can_erase_widely(live, mem0):
    both = [{"memory_id": keep(mem0, "I like tea.", name, run_id="r1")} for name in ("alice", "bob")]
    assert refusal(mem0.reset) == refusal(mem0.delete_users, user_id=None) == "forbidden"
    assert refusal(mem0.batch_delete, both) == "forbidden"
    assert refusal(mem0.delete_all, run_id=None) == "invalid"
    assert mem0.users()["count"] == 2
    assert mem0.delete_all(run_id="r1", **ALICE)["erased"] == 1
    keep(mem0, "I like jam.", "alice")
    assert mem0.delete_all(**ALICE)["erased"] == 1
    connect(live, erase_across_people=True).reset()
    assert mem0.users()["count"] == 0


def test_nothing_is_capped(mem0):
    keep(mem0, "The oldest note, among many more words.", agent_id="rare")
    for start in (0, 505):
        mem0.add([user(f"Note {start + number}") for number in range(505)], infer=False, agent_id="x", **ALICE)
    assert len(mem0.get_all(filters=ALICE)["results"]) == 1011
    last = mem0.get_all(filters=ALICE, page=3, page_size=500)
    assert (last["count"], len(last["results"]), last["next"]) == (1011, 11, None)
    assert len(mem0.search("note", filters=ALICE | {"agent_id": "rare"})["results"]) == 1
    assert mem0.delete_all(agent_id="x", **ALICE)["erased"] == 1010


def test_imported_memories_keep_their_labels(mem0, tmp_path):
    labels = ALICE | {"run_id": "r1", "agent_id": "x", "metadata": {"n": 1}}
    file = tmp_path / "mem0.json"
    file.write_text(json.dumps({"results": [{"id": "m1", "memory": "I like tea.", **labels}]}))
    call_command("import", "mesa", str(file), "--purpose", "release", "--all-owners")
    [found] = mem0.get_all(filters=labels)["results"]
    labels["metadata"] = {"n": 2}
    assert mem0.update(found["id"], text="I like jam.", metadata={"n": 2}).items() >= labels.items()


def test_the_example(live, monkeypatch, capsys):
    monkeypatch.setenv("WELLKEPT_URL", live.url)
    monkeypatch.setenv("WELLKEPT_KEY", live.key("admin", "app", default_purpose="release"))
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mem0_client.py"), run_name="__main__")
    assert capsys.readouterr().out == "I live in York.\nRecords erased: 1.\n"


@pytest.mark.parametrize("infer", [True, False])
def test_content_may_be_an_object_and_a_picture_is_no_memory(mem0, infer):
    picture = {"type": "image_url", "image_url": {"url": "https://pictures.example/cat.png"}}
    assert mem0.add([user(picture)], infer=infer, **ALICE)["results"] == []
    chat = [user({"type": "text", "text": "I row."}), user([picture, {"type": "text", "text": "I have a cat."}])]
    mem0.add(chat, infer=infer, **ALICE)
    assert texts(mem0.get_all(filters=ALICE)) == ["I have a cat.", "I row."]


@pytest.mark.parametrize("infer", [True, False])
def test_a_timestamp_dates_the_memory_and_speakers_stay_apart(mem0, alice, infer):
    keep(mem0, "I cycle.")
    mem0.add([user("I row.") | {"name": "Ben"}], timestamp=1_600_000_000, infer=infer, **ALICE)
    old = mem0.get_all(filters=ALICE)["results"][-1]
    assert old["created_at"] == mem0.history(old["id"])[0]["created_at"] == "2020-09-13T12:26:40Z"
    assert texts(mem0.get_all(filters=ALICE | {"created_at": {"lt": "2021-01-01"}})) == ["I row."]
    assert alice.get(f"/records/{old['id']}")["source"]["speaker"] == "Ben"


def test_an_imported_memory_keeps_its_date(mem0, alice):
    row = {"id": "m1", "memory": "I row.", "user_id": "alice", "created_at": "2020-09-13T12:26:40Z"}
    upload = alice.upload(json.dumps({"results": [row]}).encode())
    run_pending()
    alice.post(f"/imports/{upload['id']}/accept")
    run_pending()
    assert [found["created_at"] for found in mem0.get_all(filters=ALICE)["results"]] == [row["created_at"]]
