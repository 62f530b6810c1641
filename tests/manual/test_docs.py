"""The docs against the product: the built site, links, routes, settings and error codes."""

import re
import subprocess
import sys
from pathlib import Path

from django.conf import settings
from wellkept import errors

from memoryapp.project.api_urls import ROUTES
from memoryapp.project.environment import Environment
from memoryapp.proxy import endpoint as proxy

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*(ROOT / name for name in ("README.md", "CHANGELOG.md", "client/README.md", "examples/README.md")), *MANUAL]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_manual_builds_and_loads_nothing_from_another_host(tmp_path):
    """A strict build fails on a broken link or anchor, and on a page that the navigation lacks."""
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    html = "".join(page.read_text() for page in tmp_path.rglob("*.html"))
    assert "<script" in html
    assert re.findall(r'<(?:script|link|img)[^>]*="(?:https?:)?//[^>]*>', html) == []


def test_the_readme_leads_to_every_section():
    readme = (ROOT / "README.md").read_text()
    sections = {page.parent.relative_to(ROOT) for page in MANUAL}
    assert [section for section in sections if f"({section}/" not in readme] == []


def test_every_route_that_is_named_exists():
    def shape(method, path):
        return method, re.sub(r"{\w+}", "{}", path.removeprefix("/api/v1"))

    real = {shape(route.method, route.path) for route in ROUTES} | {("GET", path) for path in settings.PROBE_PATHS}
    real |= {("GET" if path == proxy.MODELS else "POST", path) for path in proxy.PATHS}
    text = "".join(page.read_text() for page in PAGES)
    named = {shape(*each) for each in re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/[\w/{}-]+)", text)}
    assert named
    assert named - real == set()


def test_every_setting_that_is_read_is_listed():
    read = Environment.model_fields.keys() - {"DEMO"}  # Set by `serve --demo` itself.
    assert set(re.findall(r"`WELLKEPT_([A-Z_]+)`", (ROOT / "docs/reference/configuration.md").read_text())) == read


def test_every_error_code_is_listed():
    """The client has a class for each of the server's codes, which its own tests check."""
    codes = {each.code for each in vars(errors).values() if isinstance(each, type) and issubclass(each, Exception)}
    of_the_client = {"error", "unreachable", "timed_out", "server_error", "pending_review"}
    never_sent = {"conflict", "unprocessable", "deactivated"}  # Two bases, and a refusal of `wellkept add-user`.
    page = (ROOT / "docs/reference/api.md").read_text()
    assert {code for code in codes - of_the_client - never_sent if f"`{code}`" not in page} == set()
