"""MCP as a person and their assistant meet it: the connect page, the official SDK's client, and the bridge."""

import asyncio
import html
import json
import re
import runpy
import sys
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
import mcp
import pytest
from wellkept import Client, bridge

from accounts.models import Key
from memoryapp.mcp import server, tools
from memoryapp.mcp.tools import PREFERENCES
from tests.clients.route_mcp import call, session
from tests.panel.visitors import Visitor, words
from tests.support.caller import Caller
from tests.support.servers import PATIENCE_SECONDS, free_port

RECIPE = {"query": "Give me a recipe for tonight."}
VEGETARIAN = {"text": "I am vegetarian.", "quote": "Remember that I am vegetarian"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def connect(visitor, saving):
    """The two configurations, as the page shows them."""
    page = visitor.sends("connect", name="Laptop <assistant>", default_purpose="personal", saving=saving)
    shown = re.findall(r"<pre [^>]*>(.*?)</pre>", page.text, re.DOTALL)
    return [json.loads(html.unescape(each))["mcpServers"]["wellkept"] for each in shown]


def agent_key(live, **fields):
    return live.key("alice", "agent", default_purpose="personal", **fields)


@pytest.mark.long
def test_a_bridge_saves_through_wellkept_serve_and_another_process_recalls(live, service, settings, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    settings.PUBLIC_URL = service.start(worker=False).url
    assert httpx.get(f"{service.url}/healthz", timeout=PATIENCE_SECONDS).is_success
    assert "mcp.server.lowlevel" not in service.server.errors, "The SDK is loaded only when it is first used."
    over_http, over_stdio = connect(Visitor("alice"), "save")
    key = over_stdio["env"]["WELLKEPT_KEY"]
    assert over_http == {"type": "http", "url": f"{service.url}/mcp", "headers": {"Authorization": f"Bearer {key}"}}
    command = mcp.StdioServerParameters(command=sys.executable, args=["-m", "wellkept.bridge"], env=over_stdio["env"])

    async def today():
        async with mcp.Client(command) as bridged, session(service.url, key, mode="legacy") as direct:
            tools = (await direct.list_tools()).tools
            assert [tool.name for tool in tools] == [
                "recall",
                "remember",
                "propose_correction",
                "propose_erasure",
                "propose_forgetting",
            ]
            assert ((await bridged.list_tools()).tools, bridged.instructions) == (tools, direct.instructions)
            assert (await bridged.call_tool("remember", VEGETARIAN)).structured_content["status"] == "saved"
            for client in (bridged, direct):
                assert "I am vegetarian." in (await client.call_tool("recall", RECIPE)).content[0].text

            assert (service.stop().status, "Traceback" in service.server.errors) == (0, False)
            failed = await bridged.call_tool("recall", RECIPE)
            assert failed.is_error
            assert f"did not answer at {service.url}" in failed.content[0].text

    asyncio.run(today())
    assert "mcp.server.lowlevel" in service.server.errors
    assert "I am vegetarian." in call(live.url, key, "recall", **RECIPE)["message"]


def test_a_write_that_waits_says_so_and_its_link_approves_it(live):
    alice = Visitor("alice")
    key = connect(alice, "ask")[1]["env"]["WELLKEPT_KEY"]
    alice.says("I ship on Thursdays.", kind="preference", purpose="release")

    def recalled():
        return call(live.url, key, "recall", **RECIPE)["message"]

    def approved(tool, **arguments):
        before, outcome = recalled(), call(live.url, key, tool, **arguments)
        assert (outcome["status"], recalled()) == ("pending", before)
        assert re.search(f"waits for review.*link to approve it: {outcome['url']}$", outcome["message"])
        form = {"text": arguments["text"]} if "text" in arguments else {"understood": "on"}
        assert "Approved." in words(alice.client.post(urlsplit(outcome["url"]).path, form, follow=True))
        return outcome["record"]

    record = approved("remember", **VEGETARIAN)
    assert "I am vegetarian." in recalled()
    approved("propose_correction", id=record, text="I am vegan.")
    assert re.findall("vegan|vegetarian|Thursdays", recalled()) == ["vegan"]
    approved("propose_erasure", id=record)
    assert recalled() == "Nothing is remembered that bears on this."

    Caller(live.key("morgan", role="admin")).put("/purposes/personal", assistant_writes="review", review_by="reviewers")
    assert "a reviewer decides" in call(live.url, agent_key(live, trusted=True), "remember", text="I cycle.")["message"]


def test_an_allergy_is_not_crowded_out_and_a_full_recall_says_so(live):
    key, alice = agent_key(live, trusted=True), Client(live.url, live.key("alice"))

    def recalled_after(numbers):
        likes = [{"purpose": "personal", "kind": "preference", "text": f"I like song {n}."} for n in numbers]
        alice.request("POST", "/records/batch", json={"records": likes})
        return call(live.url, key, "recall", query="Plan a party.")["message"]

    call(live.url, key, "remember", text="I never eat peanuts.")
    assert re.findall("peanuts|may be more", recalled_after(range(2, PREFERENCES))) == ["peanuts"]
    assert "There may be more." in recalled_after([0, 1])
    assert "peanuts" in call(live.url, key, "recall", limit=500)["message"]
    given = alice.recall(purpose="personal", limit=0, preferences=3)["records"]
    assert sorted(record["reason"] for record in given) == [*["preference"] * 3, "profile"]


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "cause"),
    [
        ("remember", {"text": "Hello.", "purpose": "release"}, "invalid", "purpose"),
        ("remember", {"text": "Hello.", "kind": "state"}, "invalid", "kind"),
        ("remember", {"text": "long " * 7000}, "too_large", "text"),
        ("remember", {"text": "I am away.", "expires_at": "2001-01-01"}, "invalid", "has passed. Today is"),
        ("recall", {"limit": 2.5}, "invalid", "limit"),
        ("propose_erasure", {"id": str(uuid4())}, "not_found", "no such record"),
    ],
    ids=["purpose", "kind", "size", "past", "fraction", "id"],
)
def test_a_refusal_names_its_cause(live, tool, arguments, code, cause):
    outcome = call(live.url, agent_key(live, trusted=True), tool, **arguments)
    assert (outcome["status"], outcome["code"]) == ("refused", code)
    assert cause in outcome["message"]


def test_only_an_agent_key_at_an_allowed_host_is_let_in(live):
    key, revoked = agent_key(live), agent_key(live, name="Old")
    Visitor("alice").sends("revoke", Key.objects.get(name="Old").id)
    cases = [
        (key, {"Origin": live.url}, 200, "propose_erasure"),
        (key, {"Host": "other.example"}, 400, "WELLKEPT_ALLOWED_HOSTS"),
        (key, {"Origin": "https://other.example"}, 403, "another site"),
        (key, {"Authorization": ""}, 401, "Send an agent key"),
        (revoked, {}, 401, "revoked"),
        (live.key("alice", default_purpose="personal"), {}, 403, "only an agent key"),
        (live.key("morgan", "app", default_purpose="personal"), {"X-On-Behalf-Of": "alice"}, 403, "only an agent key"),
        (live.key("alice", "agent"), {}, 403, "default purpose"),
    ]
    with httpx.Client(base_url=live.url) as http:
        for token, headers, status, cause in cases:
            response = http.post("/mcp", json=LIST, headers={"Authorization": f"Bearer {token}"} | headers)
            assert (response.status_code, cause in response.text) == (status, True), response.text
        limited = {"Authorization": f"Bearer {agent_key(live, rate_limit=1)}"}
        # Of three requests, two fall in the same minute.
        answers = [http.post("/mcp", json=LIST, headers=limited) for _ in range(3)]
    assert any(each.status_code == 429 and int(each.headers["Retry-After"]) for each in answers)


def test_a_bridge_that_cannot_connect_exits_with_the_cause(live, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["wellkept-mcp"])
    for url, key, cause in [
        ("", "", "Set WELLKEPT_URL and WELLKEPT_KEY"),
        (f"{live.url}/mcp", "wk_wrong", "This key is not valid"),
        (f"{live.url}/elsewhere", "wk_wrong", "404 Not Found, and not in MCP"),
        (f"http://127.0.0.1:{free_port()}", "wk_wrong", "did not answer"),
    ]:
        monkeypatch.setenv("WELLKEPT_URL", url)
        monkeypatch.setenv("WELLKEPT_KEY", key)
        with pytest.raises(SystemExit, match=cause):
            bridge.main()


def test_the_connect_page_explains_a_bad_purpose_and_makes_no_key(db):
    page = Visitor("alice").sends("connect", name="Laptop", default_purpose="!!!", saving="ask")
    assert (page.status_code, list(page.context["form"].errors), Key.objects.count()) == (400, ["default_purpose"], 0)


def test_the_example(live, monkeypatch, capsys):
    monkeypatch.setenv("WELLKEPT_URL", live.url)
    monkeypatch.setenv("WELLKEPT_KEY", agent_key(live, trusted=True))
    runpy.run_path(Path(__file__).parents[2] / "examples/mcp_tools.py", run_name="__main__")
    assert re.search(r"Saved\.\n<memory>.*I am vegetarian", capsys.readouterr().out, re.DOTALL)


def test_each_argument_has_one_plain_type():
    schemas = [server._described(name).input_schema for name in tools.TOOLS]
    fields = [field for schema in schemas for field in schema["properties"].values()]
    assert {field["type"] for field in fields} == {"string", "integer"}
    assert not re.search(r'anyOf|\$ref|null|"format"|additionalProperties', json.dumps(schemas))


def test_what_hosts_and_small_models_send_is_taken(live):
    key, alice = agent_key(live, trusted=True), Client(live.url, live.key("alice"))
    alice.request("PATCH", "/me", json={"timezone": "Asia/Tokyo"})
    for text, loosely, expires_at in [
        ("I cycle.", {"kind": "Report ", "quote": "", "expires_at": "null", "toolCallId": "c1"}, None),
        ("I row.", {"kind": None, "expiresAt": "2999-01-31"}, "2999-01-31T15:00:00Z"),
        ("I swim.", {"expires_at": "2999-01-31T09:00"}, "2999-01-31T00:00:00Z"),
    ]:
        saved = call(live.url, key, "remember", text=text, **loosely)
        assert (saved["message"], alice.get(saved["record"])["expires_at"]) == ("Saved.", expires_at)
    for limit in ("5", 5.0, None):
        assert "I cycle." in call(live.url, key, "recall", query="", limit=limit)["message"]
    assert call(live.url, key, "recall", topic="sport")["message"].endswith("had no effect: topic.")
