"""Alice's journey in a real browser, against a real server and worker."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from memoryapp.operations.worker import run_pending
from tests.panel.visitors import Visitor
from tests.support.servers import PATIENCE_SECONDS, missing


@pytest.fixture
def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")


def test_alice_corrects_a_memory_and_watches_the_repair(chromium, service):
    alice = Visitor("alice")
    alice.says("A delay would be embarrassing.")
    alice.summarises(alice.says("The tests of build 41 passed."), alice.says("Shipping is on Thursday."))
    run_pending()
    alice.asks("Did the tests pass?")
    # The worker starts late, so that the summary is seen while it is out of use.
    link = service.start(worker=False).link("alice")
    api = service.api(service.key("alice"))
    faults = []

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        page = browser.new_page()
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(link)
        page.get_by_role("button", name="Continue").click()
        menu = page.get_by_role("navigation", name="Main")
        menu.get_by_role("link", name="Memories").click()
        page.wait_for_load_state()
        page.get_by_label("Search").press_sequentially("passed")
        expect(page.get_by_role("status")).to_have_text("2 found")
        expect(page.get_by_text("A delay would be embarrassing.")).to_have_count(0)

        page.get_by_role("link", name="The tests of build 41 passed.", exact=True).click()
        page.get_by_role("link", name="Correct this").click()
        expect(page.get_by_text("1 memory built on it")).to_be_visible()
        page.get_by_label("What it should say").fill("The tests of build 41 failed.")
        page.get_by_role("button", name="Save the correction").click()
        expect(page.locator("#built .badge")).to_have_text("Being rebuilt")
        api.post("/contexts", json={"purpose": "release", "query": "And the tests now?"}).raise_for_status()
        service.launch("worker")
        expect(page.locator("#built .badge")).to_have_text("In use")
        expect(page.locator("#built")).to_contain_text("build 41 failed")

        page.get_by_role("link", name="Did the tests pass?").click()
        expect(page.get_by_text("No longer current.")).to_be_visible()
        expect(page.locator("#given")).to_contain_text("build 41 passed")
        page.set_viewport_size({"width": 375, "height": 700})
        page.get_by_role("button", name="Menu").click()
        menu.get_by_role("link", name="Context used").click()
        page.get_by_role("link", name="And the tests now?").click()
        expect(page.locator("#given")).to_contain_text("build 41 failed")
        expect(page.locator("#given")).not_to_contain_text("passed")
        expect(page.locator("#left-out")).to_contain_text("Out of date")
        assert page.evaluate("document.documentElement.scrollWidth") == 375

    assert faults == []


def test_the_queue_is_worked_from_the_keyboard(chromium, service):
    alice = Visitor("alice")
    proposals = [alice.is_suggested(f"Alice likes {drink}.") for drink in ("tea", "coffee", "milk")]
    link = service.start(worker=False).link("alice")

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        page = browser.new_page()
        page.goto(link)
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("link", name="Review 3 waiting").click()
        page.wait_for_load_state()
        page.get_by_label("Purpose").press("j")
        expect(page.get_by_label("Purpose")).to_be_focused()
        page.get_by_role("heading", level=1).click()
        page.keyboard.type("jjjkx")
        expect(page.get_by_role("article").nth(1).get_by_role("checkbox")).to_be_checked()
        with page.expect_navigation():
            page.keyboard.press("a")
        with page.expect_navigation():
            page.keyboard.type("jr")
        expect(page.get_by_role("article")).to_have_count(1)

    for proposal in proposals:
        proposal.refresh_from_db()
    assert [proposal.status for proposal in proposals] == ["pending", "approved", "rejected"]
