"""Anthropic's memory tool, kept in Wellkept."""

import asyncio
import runpy
from pathlib import Path

import pytest
from anthropic import AsyncAnthropic
from anthropic.tools import ToolError
from anthropic.types.beta import BetaToolUseBlock
from wellkept import Client
from wellkept.errors import Invalid
from wellkept.memory_tool import AsyncWellkeptMemoryTool, WellkeptMemoryTool

from tests.clients.route_memory_tool import Route
from tests.panel.visitors import Visitor
from tests.support.provider import reply

DIET = "/memories/food/diet.md"
OUTSIDE = ["/etc/passwd", "memories/a", "/memories2/a", "/memories/../a", "/memories/%2e%2e%2fa", "/memories/..\\a"]
MALFORMED = ["/memories//a", "/memories/./a", "/memories/a\nb", "/memories/a\0", "/memories/" + "a" * 250, 7, None]


@pytest.fixture
def desk(live):
    return Route(live, "alice")


def call(tool, command, **arguments):
    return tool.call({"command": command, **arguments})


def refusal(tool, command, **arguments):
    with pytest.raises(ToolError) as raised:
        call(tool, command, **arguments)
    return str(raised.value)


def lines(tool, path, **arguments):
    return [line.strip() for line in call(tool, "view", path=path, **arguments).split("\n")[1:]]


def will_use_the_tool(provider, *paths):
    inputs = [{"command": "create", "path": path, "file_text": "V"} for path in paths]
    uses = [{"type": "tool_use", "id": str(n), "name": "memory", "input": each} for n, each in enumerate(inputs)]
    replies = iter([reply("anthropic", "", content=uses, stop_reason="tool_use"), reply("anthropic", "Noted.")])
    provider.act = lambda http, body: http.answer(next(replies))


def test_a_replacement_with_no_new_text_deletes(desk):
    desk.run("create", path=DIET, file_text="Likes green tea\n")
    desk.run("str_replace", path=DIET, old_str="green ")
    assert lines(desk.tool, DIET) == ["1\tLikes tea"]


def test_all_six_commands(desk):
    assert desk.run("create", path=DIET, file_text="Likes tea\nLikes rice\n") == f"Created {DIET}."
    desk.run("str_replace", path=DIET, old_str="tea", new_str="coffee")
    desk.run("insert", path=DIET, insert_line=1, insert_text="Likes figs\n")
    assert lines(desk.tool, DIET) == ["1\tLikes coffee", "2\tLikes figs", "3\tLikes rice"]
    assert lines(desk.tool, DIET, view_range=[2, 2]) == ["2\tLikes figs"]
    desk.run("rename", old_path="/memories/food", new_path="/memories/meals")
    assert lines(desk.tool, "/memories/") == ["35\t/memories/meals/diet.md"]
    [record] = desk.person.pages("/records")
    assert (record["key"], record["origin"], record["shared"]) == ("/memories/meals/diet.md", "model", False)
    desk.run("delete", path="/memories/meals")
    assert list(desk.person.pages("/records")) == []


def test_bad_arguments_are_refused_before_any_request():
    tool = WellkeptMemoryTool(None, max_file_chars=10)
    for path in OUTSIDE + MALFORMED:
        assert refusal(tool, "view", path=path).startswith("path: ")
        assert refusal(tool, "create", path=path, file_text="x").startswith("path: ")
        assert refusal(tool, "rename", old_path=DIET, new_path=path).startswith("new_path: ")
    for command, arguments, named in [
        ("list", {}, "command"),
        (["view"], {}, "command"),
        ("create", {}, "file_text"),
        ("create", {"file_text": ["x"]}, "file_text"),
        ("create", {"file_text": " \n"}, "empty"),
        ("create", {"file_text": "x" * 11}, "the limit is 10"),
        ("view", {"view_range": [1]}, "view_range"),
        ("view", {"view_range": "1-2"}, "view_range"),
        ("insert", {"insert_line": -1, "insert_text": "x"}, "insert_line"),
        ("insert", {"insert_line": True, "insert_text": "x"}, "insert_line"),
        ("str_replace", {"old_str": "", "new_str": "x"}, "old_str"),
        ("delete", {"path": "/memories/"}, "only be viewed"),
        ("delete", {"force": True}, "force"),
    ]:
        assert named in refusal(tool, command, **{"path": DIET} | arguments)


def test_a_command_that_does_not_fit_the_files_changes_nothing(desk):
    tool = WellkeptMemoryTool(desk.agent, max_files=1, max_file_chars=12)
    call(tool, "create", path=DIET, file_text="tea, tea")
    for command, arguments, said in [
        ("view", {"path": "/memories/foo"}, "does not exist"),
        ("view", {"path": DIET, "view_range": [2, 3]}, "from 1 to 1"),
        ("create", {"path": "/memories/b", "file_text": "x"}, "the limit"),
        ("create", {"path": f"{DIET}/b", "file_text": "x"}, "is a file"),
        ("str_replace", {"path": DIET, "old_str": "tea", "new_str": "x"}, "occurs 2 times"),
        ("insert", {"path": DIET, "insert_line": 2, "insert_text": "x"}, "from 0 to 1"),
        ("insert", {"path": DIET, "insert_line": 0, "insert_text": "coffee"}, "the limit is 12"),
        ("rename", {"old_path": DIET, "new_path": "/memories/food"}, "exists already"),
    ]:
        assert said in refusal(tool, command, **arguments)
    assert ([each["text"] for each in desk.person.pages("/records")], tool.proposals) == (["tea, tea"], [])


def test_what_waits_says_so_and_the_panel_has_the_last_word(desk):
    record = desk.store("Likes tea")
    path, tool = desk.person.get(record)["key"], desk.tool
    desk.person.request("PATCH", "/scopes/release", json={"assistant_writes": "review"})
    assert "waits for review" in call(tool, "create", path=DIET, file_text="Likes figs")
    assert "waits for review" in call(tool, "create", path=path, file_text="Likes milk")
    assert "waits for review" in call(tool, "delete", path=path)
    statuses = {proposal["id"]: proposal["status"] for proposal in desk.person.pages("/proposals", status="all")}
    assert statuses == dict(zip(tool.proposals, ["pending", "outdated", "pending"], strict=True))
    assert (lines(tool, "/memories"), lines(tool, path)) == ([f"9\t{path}"], ["1\tLikes tea"])
    Visitor("alice").sends("correct", record, expected_version=1, text="Likes water")
    assert "last written by the person" in call(tool, "view", path=path)
    assert lines(tool, path) == ["1\tLikes water"]


def test_approved_creations_of_a_path_by_two_keys_are_both_shown(live, desk):
    for text in ("Likes tea", "Likes figs"):
        tool = WellkeptMemoryTool(Client(live.url, live.key("alice", kind="agent"), purpose="release"))
        call(tool, "create", path=DIET, file_text=text)
    approve_what_waits(desk)
    assert {"1\tLikes tea", "1\tLikes figs"} <= set(lines(tool, DIET))
    assert "several wordings" in refusal(tool, "insert", path=DIET, insert_line=0, insert_text="x")


def approve_what_waits(desk):
    for proposal in reversed(list(desk.person.pages("/proposals", status="pending"))):
        desk.person.request("POST", f"/proposals/{proposal['id']}/approve", json={})


@pytest.mark.parametrize("again", ["Likes tea", "Likes figs"])
def test_a_file_that_is_created_deleted_and_created_again_is_there(desk, again):
    call(desk.tool, "create", path=DIET, file_text="Likes tea")
    call(desk.tool, "delete", path=DIET)
    call(desk.tool, "create", path=DIET, file_text=again)
    approve_what_waits(desk)
    assert lines(desk.tool, DIET) == [f"1\t{again}"]


def test_a_file_that_is_edited_and_then_deleted_is_gone(desk):
    call(desk.tool, "create", path=DIET, file_text="Likes tea")
    call(desk.tool, "str_replace", path=DIET, old_str="tea", new_str="figs")
    call(desk.tool, "delete", path=DIET)
    approve_what_waits(desk)
    assert lines(desk.tool, "/memories") == []


def test_an_edit_that_is_sent_twice_is_proposed_once(desk):
    call(desk.tool, "create", path=DIET, file_text="Likes tea")
    for _ in range(2):
        call(desk.tool, "str_replace", path=DIET, old_str="tea", new_str="figs")
    assert len(list(desk.person.pages("/proposals"))) == 1


@pytest.mark.parametrize("change", ["correct", "erase"])
def test_a_saved_chat_loses_what_its_files_no_longer_say(desk, change):
    tool = WellkeptMemoryTool(desk.agent, conversation="chat-1")
    messages = [{"role": "user", "content": "Note my details."}]
    created = {"command": "create", "path": DIET, "file_text": "- Lives in Leeds\n- Likes green tea\n"}
    for number, command in enumerate([created, {"command": "view", "path": DIET}]):
        use = BetaToolUseBlock(type="tool_use", id=str(number), name="memory", input=command)
        result = {"type": "tool_result", "tool_use_id": use.id, "content": tool.call(command)}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    messages += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Where do I live?"}]
    assert (tool.mend(messages), str(messages).count("Leeds")) == (messages, 2)
    [record] = desk.person.records(conversation="chat-1")
    assert any(context["records"] for context in desk.person.pages("/contexts", conversation="chat-1"))

    if change == "correct":
        desk.person.correct(record, "- Lives in York\n- Likes green tea\n")
    else:
        desk.person.erase(record)
    mended = tool.mend(messages)
    assert (len(mended), mended[1]["content"][0]["input"]["path"]) == (7, DIET)
    assert "Leeds" not in str(mended)
    assert str(mended).count("green tea") == (2 if change == "correct" else 0)


def test_an_app_key_obeys_the_pause_although_it_may_inspect(live, desk):
    desk.run("create", path=DIET, file_text="Likes tea")
    desk.person.remember("I fly on Monday.", purpose="release", pinned=True)
    key = live.key("admin", kind="app", role="admin")
    tool = WellkeptMemoryTool(Client(live.url, key, person="alice", purpose="release"))
    assert lines(tool, DIET) == ["1\tLikes tea"]
    assert "waits for review" in call(tool, "insert", path=DIET, insert_line=0, insert_text="Likes figs")
    desk.person.request("PATCH", "/me", json={"recall_paused": True})
    for path in ("/memories", DIET):
        assert "paused" in refusal(tool, "view", path=path)
    assert "paused" in refusal(tool, "str_replace", path=DIET, old_str="tea", new_str="x")
    desk.person.request("PATCH", "/me", json={"recall_paused": False})
    assert call(tool, "delete", path=DIET).count(f"{live.url}/review/{tool.proposals[-1]} ") == 1
    assert lines(tool, DIET) == ["1\tLikes tea"]
    [record] = desk.person.pages("/records", key=DIET)
    with pytest.raises(Invalid, match="sources"):
        tool.client.request("DELETE", f"/records/{record['id']}", params={"propose": True, "sources": True})
    desk.person.request("POST", f"/proposals/{tool.proposals[-1]}/approve", json={})
    assert lines(tool, "/memories") == []


def test_the_largest_file_comes_back_whole_and_the_servers_refusals_reach_the_model(desk):
    text = "  indented\r\n\n" + "茶 tea\n" * 5331 + "x"
    desk.run("create", path=DIET, file_text=text)
    shown = [line.partition("\t")[2] for line in desk.run("view", path=DIET).split("\n")[1:]]
    assert ("\n".join(shown), len(text)) == (text, 32_000)
    for text, said in [("a\0b", "invalid"), ("\ud800", "text"), (f"My key is {desk.agent._key}", "secret_detected")]:
        assert said in refusal(desk.tool, "create", path="/memories/b", file_text=text)


def test_the_async_runner_takes_the_same_handler(desk, provider):
    will_use_the_tool(provider, DIET)

    async def ask():
        async with AsyncAnthropic(base_url=provider.endpoints["anthropic"]["url"], api_key="unused") as claude:
            messages, tools = [{"role": "user", "content": "Hello"}], [AsyncWellkeptMemoryTool(desk.tool)]
            await claude.beta.messages.tool_runner(model="m", max_tokens=9, messages=messages, tools=tools).until_done()

    asyncio.run(ask())
    assert provider.requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert lines(desk.tool, DIET) == ["1\tV"]


def test_the_example_runs_under_the_sdks_tool_runner(live, provider, monkeypatch, capsys):
    will_use_the_tool(provider, DIET, "/etc/diet")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.env["WELLKEPT_ANTHROPIC_URL"])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    monkeypatch.setenv("WELLKEPT_URL", live.url)
    monkeypatch.setenv("WELLKEPT_KEY", live.key("alice", kind="agent", default_purpose="release"))
    runpy.run_path(Path(__file__).parents[2] / "examples/anthropic_memory_tool.py")["main"]("I am vegetarian.")
    waits, refused = provider.requests[1]["messages"][-1]["content"]
    assert "waits for review" in str(waits["content"])
    assert refused["is_error"]
    assert not any("thread" in request for request in provider.requests)
    said, link = capsys.readouterr().out.splitlines()
    assert said == "Noted."
    assert Visitor("alice").client.get(link.partition(live.url)[2]).status_code == 200
