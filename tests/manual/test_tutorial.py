"""The tutorial's code and the README's, run against a real server and compared with the answers that they show."""

import code
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHOWN_URL = "http://127.0.0.1:8000"


@pytest.fixture
def app_key(service):
    service.start(worker=False)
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


def test_the_tutorial_prints_what_it_shows(service, app_key, monkeypatch, capsys):
    monkeypatch.setenv("WELLKEPT_KEY", app_key)
    tutorial = steps("docs/start/tutorial.md", "python", service.url)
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


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="The example needs curl and jq.")
def test_the_readme_example_prints_what_it_shows(service, app_key, monkeypatch):
    monkeypatch.setenv("KEY", app_key)
    [(source, shown)] = [(source, shown) for source, shown in steps("README.md", "sh", service.url) if shown]

    run = subprocess.run(["sh", "-eu", "-c", source], capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert_as_shown(run.stdout, shown)
