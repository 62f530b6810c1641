"""Connecting in one step: the lines work as they are shown, with the key that came with them."""

import json
import re
import shlex

import httpx2
import pytest
import yaml
from django.core.management import call_command
from django.utils import timezone

from accounts.errors import Invalid
from accounts.keys import authenticate
from accounts.models import Key, Tenant
from memoryapp.models import Record
from memoryapp.organisation.snippets import SAID
from tests.clients.route_mcp import call
from tests.panel.visitors import Visitor, words
from tests.support.caller import Caller, refused

MODEL = 'odd "model" $HOME'


@pytest.fixture
def admin(live):
    return Caller(live.key('o\'neil "m"', role="admin"))


@pytest.fixture
def upstream(provider, settings):
    settings.PROXY = provider.endpoints["compatible"] | {"model": ""}
    provider.will_say("Hello there.")
    return provider


def lines_for(admin, target):
    made = admin.post("/connections", target=target, model=MODEL)
    assert made["lines"][0]["target"] == target
    return {lines["target"]: lines["text"] for lines in made["lines"]}


def turns():
    said = Record.objects.filter(kind="message").values_list("owner__handle", "purpose", "head__text")
    return sorted(said)


def chat(base, key, model, headers):
    body = {"model": model, "messages": [{"role": "user", "content": SAID}]}
    headers = headers | {"Authorization": f"Bearer {key}"}
    httpx2.post(f"{base}/chat/completions", json=body, headers=headers, trust_env=False, timeout=60).raise_for_status()


@pytest.mark.parametrize("target", ["python", "proxy", "librechat"])
def test_the_python_lines_run(admin, target):
    exec(lines_for(admin, target)["python"], {})
    assert turns() == [('o\'neil "m"', "chat", text) for text in (SAID, "Welcome!")]


@pytest.mark.long
def test_the_proxy_lines_run(admin, upstream, capsys):
    exec(lines_for(admin, "proxy")["proxy"], {})
    assert (capsys.readouterr().out, upstream.requests[0]["model"]) == ("Hello there.\n", MODEL)
    assert turns() == [('o\'neil "m"', "chat", text) for text in ("Hello there.", SAID)]


@pytest.mark.long
def test_the_chat_applications_lines_name_the_person_and_spare_titles(admin, upstream):
    exported = dict(
        shlex.split(line)[1].split("=", 1) for line in lines_for(admin, "open-webui")["open-webui"].split("\n")
    )
    webui = exported["OPENAI_API_BASE_URL"], exported["OPENAI_API_KEY"]
    [endpoint] = yaml.safe_load(lines_for(admin, "librechat")["librechat"])["endpoints"]["custom"]
    libre = endpoint["baseURL"], endpoint["apiKey"]
    filled = {"{{LIBRECHAT_USER_ID}}": "lee", "{{LIBRECHAT_BODY_CONVERSATIONID}}": "chat-1"}
    lee, wen = {name: filled[value] for name, value in endpoint["headers"].items()}, {"X-OpenWebUI-User-Id": "wen"}

    chat(*webui, exported["TASK_MODEL_EXTERNAL"], wen)
    chat(*libre, endpoint["titleModel"], lee)
    assert turns() == []
    chat(*webui, MODEL, wen)
    chat(*libre, endpoint["models"]["default"][0], lee)
    assert turns() == [(handle, "chat", text) for handle in ("lee", "wen") for text in ("Hello there.", SAID)]


@pytest.mark.long
def test_the_mcp_lines_connect(admin):
    server = json.loads(lines_for(admin, "mcp")["mcp"])["mcpServers"]["wellkept"]
    key = server["headers"]["Authorization"].removeprefix("Bearer ")
    assert call(server["url"].removesuffix("/mcp"), key, "remember", text="I like tea.")["status"] == "pending"


def test_a_key_gets_no_more_than_its_target_needs_and_is_shown_once(admin):
    once = admin.with_headers({"Idempotency-Key": "once"})
    made, again = (once.post("/connections", target="typescript", purpose="shop") for _ in range(2))
    assert (made["proxy"], made["warnings"], Key.objects.get(kind="app").purposes) == (None, [], ["shop"])
    assert [lines["target"] for lines in made["lines"]] == ["typescript", "python", "mcp"]
    assert again == made | {"key": None, "lines": []}
    with refused(400, field="model"):
        admin.post("/connections", target="open-webui")


def test_the_lines_name_the_proxys_model_unless_given_another(admin, settings):
    settings.PROXY, settings.LLM_MODEL = {"url": "http://127.0.0.1:9/v1", "key": "", "model": "chatty"}, "extractor"
    for given, named in [({}, "chatty"), ({"model": "other"}, "other")]:
        made = admin.post("/connections", target="proxy", **given)
        assert (f'model="{named}"' in made["lines"][0]["text"], made["warnings"]) == (True, [])


def test_the_page_shows_the_lines_and_what_is_still_missing(db):
    page = Visitor("morgan", "admin").sends("connect_application", target="proxy", purpose="My Shop")
    secret = re.search(r'api_key="(\w+)"', words(page))[1]
    assert authenticate(token=secret, now=timezone.now()).default_purpose == "my-shop"
    assert "WELLKEPT_PROXY_URL" in words(page)


def test_the_command_makes_the_first_admin_only_once_and_asks_which_tenant(db, capsys):
    with pytest.raises(Invalid, match="Name the model"):
        call_command("connect", "librechat")
    assert not Tenant.objects.exists()
    for is_first in (True, False):
        call_command("connect")
        assert ("/link/" in capsys.readouterr().out) == is_first
    assert set(Key.objects.values_list("tenant__slug", "made_by__handle", "proxy")) == {("main", "admin", "user")}
    Visitor("alice")
    for options, cause in [({}, "main, mesa"), ({"tenant": "mesa"}, "has no admin"), ({"tenant": "msea"}, "no tenant")]:
        with pytest.raises(Invalid, match=cause):
            call_command("connect", **options)


@pytest.mark.long
def test_nothing_need_be_run_before_the_command(installation):
    connected = installation.run("connect", "python")
    assert connected.status == 0, connected.errors
    api = installation.start(worker=False).api(re.search(r"wk_\w+", connected.output)[0], "alice")
    assert api.post("/records", json={"text": "I live in Leeds."}).json()["purpose"] == "chat"
