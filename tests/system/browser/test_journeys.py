"""Each audience's whole journey. The `demo` fixture fails it on a console error or a request to another host."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.system.browser.audit import faults_of
from tests.system.browser.demo import PHONE, follow, go, press, previews, says

pytestmark = pytest.mark.xdist_group("browser")

PASSED, FAILED = "The tests of build 41 passed.", "The tests of build 41 failed."


def remembers(demo, handle, text, **options):
    return demo.call(handle, "/records", purpose="release", text=text, **options)["id"]


def asks(demo, handle, query):
    return demo.call(handle, "/contexts", purpose="release", query=query)


def opens_memory(page, text):
    go(page, "Memories")
    follow(page, text, exact=True)


def corrects(page, text):
    page.get_by_label("What it should say").fill(text)
    press(page, "Save the correction")


def erases(page):
    page.get_by_label("I understand that this cannot be undone").check()
    press(page, "Erase for good")


def pauses(page):
    go(page, "Home")
    page.get_by_role("switch", name="Using memories for all purposes").click()
    expect(page.get_by_label("Pauses")).to_contain_text("Using memories: paused")


def test_a_person_corrects_a_memory_and_watches_the_repair(demo):
    page = demo.arrives(demo.invite("ines"))
    remembers(demo, "ines", "A delay would be embarrassing.")
    sources = [remembers(demo, "ines", text) for text in (PASSED, "Shipping is on Thursday.")]
    demo.start_worker()
    page.goto(f"/jobs/{demo.call('ines', '/summaries', purpose='release', records=sources)['job']}")
    expect(page.locator("#live .badge").first).to_have_text("Done")
    demo.stop_worker()  # So that the summary is seen while it is out of use.
    asks(demo, "ines", "Did the tests pass?")

    go(page, "Memories")
    page.get_by_label("Whose").select_option("Mine")
    page.get_by_label("Search").press_sequentially("passed")
    expect(page.get_by_role("status")).to_have_text("2 found")
    expect(page.get_by_text("A delay would be embarrassing.")).to_have_count(0)
    follow(page, PASSED, exact=True)
    follow(page, "Correct this")
    says(page, "1 memory built on it")
    corrects(page, FAILED)
    expect(page.locator("#built .badge")).to_have_text("Being rebuilt")
    asks(demo, "ines", "And the tests now?")
    demo.start_worker()
    expect(page.locator("#built .badge")).to_have_text("In use")
    expect(page.locator("#built")).to_contain_text("build 41 failed")

    follow(page, "Did the tests pass?")
    says(page, "No longer current.")
    expect(page.locator("#given")).to_contain_text("build 41 passed")
    page.set_viewport_size(PHONE)
    go(page, "Context used")
    follow(page, "And the tests now?")
    expect(page.locator("#given")).to_contain_text("build 41 failed")
    expect(page.locator("#given")).not_to_contain_text("passed")
    expect(page.locator("#left-out")).to_contain_text("Out of date")


@pytest.mark.long
def test_a_person_clears_restores_erases_and_pauses_on_a_phone(demo):
    page = demo.arrives(demo.invite("jonas"), viewport=PHONE)
    for text in ("My locker is number 12.", "My locker key is blue."):
        remembers(demo, "jonas", text)
    opens_memory(page, "My locker is number 12.")
    for action, used in (("Clear", False), ("Restore", True)):
        memory = page.url
        follow(page, f"{action}…")
        page.get_by_role("button", name=action, exact=True).click()
        page.goto(memory)
        assert ("number 12" in asks(demo, "jonas", "Which locker?")["text"]) == used
    follow(page, "Erase…")
    erases(page)
    says(page, "1 memory erased")
    says(page, "What remains")
    left = asks(demo, "jonas", "Which locker?")["text"]
    assert ("number 12" in left, "is blue" in left) == (False, True)
    pauses(page)
    assert "is blue" not in asks(demo, "jonas", "Which locker?")["text"]


@pytest.mark.long
def test_a_person_imports_a_pasted_list_and_exports_it(demo):
    page = demo.arrives(demo.invite("olga"))
    demo.start_worker()
    previews(page, "- I keep bees.\n- I play the cello.\n- I own a canoe.", "hobbies")
    page.get_by_label("I own a canoe.").uncheck()
    press(page, "Import those ticked")
    go(page, "Memories")
    says(page, "I play the cello.")
    go(page, "Import and export")
    with page.expect_download() as download:
        press(page, "Download")
    exported = download.value.path().read_text()
    assert next(iter(json.loads(exported))) == "wellkept"
    assert [word in exported for word in ("bees", "cello", "canoe")] == [True, True, False]


def test_a_guest_fixes_forgets_and_goes_back(demo):
    for text in ("I live in Leeds.", "I have a cat."):
        remembers(demo, "guest", text)
    application = f"{demo.url}/account/password/reset/done/"  # Any page on this host can play the application.
    page = demo.arrives(demo.call("guest", "/panel-links", return_url=application)["url"], viewport=PHONE)
    expect(page.get_by_role("button", name="Menu")).to_have_count(0)
    lines = page.get_by_role("main").get_by_role("listitem")
    follow(lines.filter(has_text="Leeds"), "Fix")
    corrects(page, "I live in York.")
    follow(lines.filter(has_text="I have a cat."), "Forget")
    erases(page)
    follow(page, "What is remembered")
    expect(lines).to_have_count(1)
    expect(lines).to_contain_text("I live in York.")
    assert faults_of(page) == []
    follow(page, "Back to the application")
    expect(page).to_have_url(application)


@pytest.mark.long
def test_the_core_forms_work_without_javascript(demo):
    page = demo.arrives(demo.invite("kofi"), java_script_enabled=False)
    follow(page, "Add a memory")
    page.get_by_label("What should be remembered?").fill("I live in Leeds.")
    page.get_by_label("Purpose", exact=True).fill("release")
    press(page, "Remember this")
    go(page, "Memories")
    page.get_by_label("Search").fill("Leeds")
    press(page, "Show")
    expect(page.get_by_role("status")).to_have_text("1 found")
    follow(page, "I live in Leeds.", exact=True)
    follow(page, "Correct this")
    corrects(page, "I live in York.")
    follow(page, "Erase…")
    assert "York" in asks(demo, "kofi", "Where do I live?")["text"]
    erases(page)
    says(page, "1 memory erased")
    assert "York" not in asks(demo, "kofi", "Where do I live?")["text"]
    pauses(page)


@pytest.mark.long
def test_an_admin_adds_a_person_makes_a_key_and_works_the_queue_by_keyboard(demo):
    page = demo.arrives(demo.invite("lena", "admin"))
    go(page, "Keys")
    follow(page, "Make a key")
    page.get_by_label("Name", exact=True).fill("Desk assistant")
    press(page, "Make the key")
    key = page.get_by_label("The key").input_value()
    assert faults_of(page) == []
    for drink in ("tea", "coffee", "milk"):
        demo.call(None, "/records", secret=key, purpose="drinks", text=f"Lena likes {drink}.")

    page.goto("/review?purpose=drinks")
    cards = page.get_by_role("article")
    drinks = [re.search(r"likes (\w+)", text)[1] for text in cards.all_inner_texts()]
    page.get_by_label("Purpose").press("j")
    expect(page.get_by_label("Purpose")).to_be_focused()
    page.get_by_role("heading", level=1).click()
    page.keyboard.type("jjjkx")
    expect(cards.nth(1).get_by_role("checkbox")).to_be_checked()
    with page.expect_navigation():
        page.keyboard.press("a")
    page.goto("/review?purpose=drinks")
    with page.expect_navigation():
        page.keyboard.type("jjr")
    expect(cards.filter(has_text="Lena likes")).to_contain_text([drinks[0]])
    expect(cards.filter(has_text="Lena likes")).to_have_count(1)
    recalled = demo.call("lena", "/contexts", purpose="drinks", query="Lena likes what?")["text"]
    assert [drink in recalled for drink in drinks] == [False, True, False]

    go(page, "Decisions")
    follow(page, "Try an assessment")
    page.get_by_label("Subject").fill("build-41")
    page.get_by_label("Question").fill("May we ship?")
    press(page, "Assess")
    expect(page.locator("#verdicts .toned")).to_contain_text("Hold")
    expect(page.locator("#verdicts")).to_contain_text("tests.load")


@pytest.mark.long
def test_staff_find_a_context_and_read_it_only_once_it_is_shared(demo):
    owner, sam = demo.arrives(demo.invite("mira")), demo.lead("Sam")
    record = remembers(demo, "mira", "I am allergic to walnuts.")
    context = asks(demo, "mira", "Am I allergic to anything?")["id"]
    go(sam, "Context used")
    sam.get_by_label("Id", exact=True).fill(context)
    expect(sam.get_by_role("status")).to_have_text("1 found")
    sam.locator(f"#results a[href$='{context}']").click()
    expect(sam.locator("#given")).to_contain_text(record)
    assert "allergic" not in sam.content()
    assert faults_of(sam) == []

    go(owner, "Context used")
    follow(owner, "Am I allergic to anything?")
    follow(owner, "Share with staff")
    owner.get_by_label("With", exact=True).select_option("sam")
    press(owner, "Share")
    says(owner, "Shared.")
    assert faults_of(owner) == []
    sam.reload()
    expect(sam.locator("#given")).to_contain_text("I am allergic to walnuts.")
    go(owner, "Activity")
    says(owner, "sam")


@pytest.mark.long
def test_the_explorer_follows_the_budget(demo):
    page = demo.lead("Alice")
    page.goto("/explorer")
    page.get_by_label("Purpose").select_option("office")
    page.locator("[name=query]").fill("Which desk do I sit at?")
    expect(page.locator("#results")).to_contain_text("desk 9")
    slider = page.get_by_role("slider")
    slider.press("Home")
    expect(page.locator("#results .figure").first).to_contain_text(f"of {slider.input_value()} tokens")
    assert faults_of(page) == []


@pytest.mark.long
def test_a_person_forgets_by_description_and_spares_one_place_on_a_phone(demo):
    page = demo.arrives(demo.invite("noemi"), viewport=PHONE)
    for chat, said in (("walks", "Good morning. I live in Leeds. I keep bees."), ("rain", "It rains a lot in Leeds.")):
        # A worker would add a memory to the page at some moment.
        messages = [{"role": "user", "content": said}]
        demo.call("noemi", f"/conversations/{chat}/messages", purpose="home", messages=messages, extract=False)
    go(page, "Forget")
    page.get_by_label("What should be forgotten?").fill("Leeds")
    press(page, "Find it, to erase")
    says(page, "You said this in 2 places")
    page.get_by_label("It rains a lot in Leeds.").uncheck()
    erases(page)
    says(page, "1 sentence erased")
    follow(page, "walks")
    says(page, "Good morning. [erased] I keep bees.")
