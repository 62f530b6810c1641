import io
import re
from urllib.parse import urlsplit

import pytest
from django.test import Client as Browser
from wellkept import Client

from examples import chat
from tests.panel.visitors import words

SENT_AS = {"openai": "input", "anthropic": "messages", "compatible": "messages"}


@pytest.fixture
def key(live, monkeypatch):
    key = live.key("admin", kind="app")
    monkeypatch.setenv("WELLKEPT_URL", live.url)
    monkeypatch.setenv("WELLKEPT_KEY", key)
    for name in ("openai", "anthropic", "compatible"):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"key-of-{name}")
    return key


@pytest.fixture
def say(key, provider, monkeypatch, capsys):
    def run(name, *lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
        chat.main(["--person", "alice", "--provider", name, "--model-url", provider.endpoints[name]["url"]])
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("name", SENT_AS)
def test_an_answer_links_to_its_context_and_a_correction_reaches_the_next(name, live, key, provider, say):
    replies = iter(["Try a lentil stew.", "You could eat out.", "A roast."])
    provider.will(lambda body: next(replies))
    printed = say(name, "/remember I am vegetarian.", "", "What shall I cook?", "And tomorrow?").out
    first, second = (str(request[SENT_AS[name]]) for request in provider.requests)
    assert "vegetarian" in first and "lentil" not in first
    assert "vegetarian" in second and "lentil" in second
    assert f"key-of-{name}" in str(provider.headers[0])

    sign_in, *contexts = (urlsplit(link).path for link in re.findall(r"http://\S+", printed))
    browser = Browser()
    browser.post(sign_in)
    assert len(set(contexts)) == 2
    assert "I am vegetarian." in words(browser.get(contexts[0]))

    with Client(live.url, key, person="alice", purpose="chat") as memory:
        memory.correct(next(memory.records(kind="preference")), "I eat fish.")
    say(name, "And on Sunday?")
    third = str(provider.requests[-1][SENT_AS[name]])
    assert "I eat fish." in third and "What shall I cook?" in third
    assert "vegetarian" not in third and "lentil" not in third


def test_what_fails_or_is_not_saved_is_said(live, key, provider, say, monkeypatch):
    assert "That failed" in say("compatible", "Hello?").err
    with Client(live.url, key, person="alice") as memory:
        memory.pause(capture=True)
    provider.will_say("Hello.")
    printed = say("compatible", "/remember I am vegetarian.", "Hello?")
    assert "paused" in printed.err
    assert "The user's turn was skipped: capture_paused" in printed.out
    monkeypatch.setenv("WELLKEPT_KEY", "wk_wrong")
    with pytest.raises(SystemExit, match="key"):
        say("compatible", "Hello?")


def test_with_no_model_it_shows_the_prompt_and_obeys_forget_that(key, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("I keep bees.\nI take sertraline.\nForget that.\nWho am I?"))
    chat.main(["--person", "alice"])
    _, last_prompt = capsys.readouterr().out.split("To erase it for good")
    assert ("bees" in last_prompt, "sertraline" in last_prompt) == (True, False)
