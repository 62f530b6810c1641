"""The tutorial's code and the README's, run against a real server and compared with the answers that they show."""

import code
import re
from pathlib import Path

import pytest
from django.db import connection

ROOT = Path(__file__).parents[2]
SHOWN_URL = "http://127.0.0.1:8000"

pytestmark = pytest.mark.real_model


@pytest.fixture
def app_key(service):
    """As on a first start: the embedding model is there, and the judge is not yet."""
    del service.settings["EMBEDDING_MODEL"]
    service.start()
    return service.key("admin", kind="app", role="admin")


def steps(page, language, url):
    """Return each code block of the language with its answer: the `text` block after it, or an empty string."""
    text = (ROOT / page).read_text().replace(SHOWN_URL, url)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return [
        (source, following if following_kind == "text" else "")
        for (kind, source), (following_kind, following) in zip(blocks, [*blocks[1:], ("", "")], strict=True)
        if kind == language
    ]


def assert_as_shown(printed, shown):
    """In what is shown, an ellipsis stands for an id, a token or a date."""
    pattern = r"[\w-]+".join(re.escape(part) for part in shown.split("…"))
    assert re.fullmatch(pattern, printed), f"The page shows:\n{shown}\nThe code printed:\n{printed}"


@pytest.mark.skipif(connection.vendor != "sqlite", reason="The pages show a first start, which is on SQLite.")
@pytest.mark.parametrize("page", [pytest.param("docs/start/tutorial.md", marks=pytest.mark.long), "README.md"])
def test_a_page_prints_what_it_shows(page, service, app_key, monkeypatch, capsys):
    monkeypatch.setenv("WELLKEPT_KEY", app_key)
    tutorial = steps(page, "python", service.url)
    assert tutorial
    # Line by line, as when it is pasted at Python's prompt. The console writes errors to stderr.
    console = code.InteractiveConsole()

    for source, shown in tutorial:
        for line in source.split("\n"):
            console.push(line)
        printed, errors = capsys.readouterr()
        assert errors == ""
        assert_as_shown(printed, shown)

    console.locals["memory"].close()
