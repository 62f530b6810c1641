"""The demo as a real server, and the people who visit it in Chromium."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import missing
from tests.support.service import Installation

PATIENCE_MS = 45_000
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
LOAD_STORIES = """
from django.utils import timezone
from memoryapp.management.demo import open_demo
print(open_demo(timezone.now()))
"""


def press(within, name):
    within.get_by_role("button", name=name).click()


def follow(within, name, **options):
    within.get_by_role("link", name=name, **options).click()


def go(page, item):
    """Choose from the menu, which a narrow screen folds away, or else from its page More."""
    if page.viewport_size == PHONE:
        press(page, "Menu")
    menu, name = page.get_by_role("navigation", name="Main"), re.compile(rf"^\s*{item}")
    expect(menu).to_be_visible()
    if not menu.get_by_role("link", name=name).count():
        follow(menu, "More")
        menu = page.get_by_role("navigation", name="More pages")
    follow(menu, name)
    page.wait_for_load_state()


def says(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def previews(page, pasted, purpose):
    go(page, "Import and export")
    page.get_by_label("Or paste a list").fill(pasted)
    page.locator("input[name=purpose]").fill(purpose)
    press(page, "Preview")
    says(page, "Import those ticked")


class Demo:
    """`faults` collects every console error, and every request to another host. `kept` contexts outlive a test."""

    def __init__(self, installation, greeting, browser):
        self.url, self.faults, self.kept = installation.url, [], set()
        self._installation, self._browser = installation, browser
        self._worker, self._cookies = None, {}
        self._key = re.search(r"App key: (\S+)", greeting)[1]
        self._links = dict(re.findall(r"(\w+) \(\w+\) +(http\S+)", greeting))

    def start_worker(self):
        self._worker = self._worker or self._installation.launch("worker")

    def stop_worker(self):
        self._worker = self._worker and self._worker.stop() and None

    def call(self, handle, path, *, secret=None, **body):
        """Post as the demo's application, on someone's behalf, or with another key."""
        response = self._installation.api(secret or self._key, handle).post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def stranger(self, **options):
        context = self._browser.new_context(**{"base_url": self.url, "viewport": DESKTOP} | options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", self._heard)
        context.on("weberror", lambda error: self.faults.append(str(error.error)))
        context.on("request", self._asked)
        return context.new_page()

    def arrives(self, link, **options):
        page = self.stranger(**options)
        page.goto(link)
        press(page, "Continue")
        page.wait_for_url(lambda url: "/link/" not in url)
        if page.url.endswith("/try"):
            # The demo opens on Try it, and the journeys begin at Home.
            page.goto("/")
        return page

    def lead(self, name, **options):
        """Alice, Morgan or Sam. Each has one link, so a later visit reuses the first one's cookies."""
        if name in self._cookies:
            page = self.stranger(storage_state=self._cookies[name], **options)
            page.goto("/")
            return page
        page = self.arrives(self._links[name], **options)
        self._cookies[name] = page.context.storage_state()
        return page

    def invite(self, handle, role="member"):
        """Morgan adds someone, and is shown their sign-in link."""
        page = self.lead("Morgan")
        go(page, "People")
        page.locator("a[href$='/people/new']").first.click()
        page.get_by_label("User name").fill(handle)
        page.get_by_label("Email").fill(f"{handle}@mesa.example")
        page.locator(f"[name=role][value={role}]").check()
        page.get_by_label("Email").press("Enter")
        link = page.get_by_label("Their sign-in link").input_value()
        page.context.close()
        return link

    def close_pages(self):
        for context in set(self._browser.contexts) - self.kept:
            context.close()

    def _heard(self, message):
        if message.type == "error":
            self.faults.append(f"{message.text} ({message.location['url']})")

    def _asked(self, request):
        if not request.url.startswith((f"{self.url}/", f"blob:{self.url}/", "data:")):
            self.faults.append(f"A request to another host: {request.url}")


def _open(installation):
    """Start the server with the demo's stories, and return its greeting."""
    if "DATABASE_URL" in installation.settings:
        # `--demo` keeps away from any database that is configured.
        loading = installation.start(worker=False).run("shell", "--command", LOAD_STORIES)
        assert loading.status == 0, loading.errors
        return loading.output
    installation.start("--demo", worker=False).server.until_it_prints("App key: ")
    installation.settings["DATA_DIR"] = installation.folder / "demo"
    return installation.server.output


@contextmanager
def running_demo(folder, **settings):
    """Jobs wait until `start_worker`, so that a page can be seen while its work is unfinished."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    installation = Installation(folder)
    installation.settings |= {"WEBHOOK_NETWORKS": "127.0.0.1", **settings}
    expect.set_options(timeout=PATIENCE_MS)
    try:
        greeting = _open(installation)
        with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
            yield Demo(installation, greeting, browser)
    finally:
        installation.close()
