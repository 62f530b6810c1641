"""Double clicks, reloads, older tabs and failed searches, over a connection with 200 ms of latency."""

import pytest
from playwright.sync_api import expect

from tests.system.browser.demo import follow, press, says

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]

LATENCY_MS = 200


def slowed(page):
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": LATENCY_MS, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions)
    return page


def double_clicks(page, name):
    """Press again while the first answer is on its way, and check that the browser did send the form twice."""
    button, posts = page.get_by_role("button", name=name, exact=True), []
    page.wait_for_load_state()
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    with page.expect_event("load"):
        button.evaluate("(button, gap) => { button.click(); setTimeout(() => button.click(), gap); }", LATENCY_MS / 2)
    assert len(posts) == 2


def test_a_member_double_clicks_everything(demo):
    page = slowed(demo.stranger())
    page.goto(demo.invite("dara"))
    double_clicks(page, "Continue")
    expect(page.get_by_role("navigation", name="Main")).to_contain_text("dara")

    page.goto("/memories/new")
    page.get_by_label("What should be remembered?").fill("I saw a heron.")
    page.get_by_label("Purpose", exact=True).fill("birds")
    page.locator("[name=kind][value=episode]").check()
    double_clicks(page, "Remember this")
    says(page, "Remembered.")
    follow(page, "Correct this")
    page.get_by_label("What it should say").fill("I saw an egret.")
    double_clicks(page, "Save the correction")
    says(page, "Corrected.")
    follow(page, "Erase…")
    page.get_by_label("I understand that this cannot be undone").check()
    double_clicks(page, "Erase for good")
    says(page, "1 memory erased")
    page.goto("/memories?purpose=birds")
    expect(page.get_by_role("status")).to_have_text("0 found")


def test_an_admin_double_clicks_and_keeps_the_link_and_the_secret(demo):
    page = slowed(demo.lead("Morgan"))
    page.goto("/people/new")
    page.get_by_label("User name").fill("emeka")
    double_clicks(page, "Add")
    demo.arrives(page.get_by_label("Their sign-in link").input_value())
    page.goto("/webhooks/new")
    page.get_by_label("Address").fill(f"{demo.url}/clicked")
    double_clicks(page, "Add the webhook")
    page.goto("/webhooks")
    follow(page, f"{demo.url}/clicked")  # A second link of that name would fail this.
    press(page, "Pause")
    says(page, "Paused.")


def test_reloading_and_an_older_tab_without_javascript(demo):
    page = slowed(demo.arrives(demo.invite("farid"), java_script_enabled=False))
    page.goto("/connect")
    page.get_by_label("Name", exact=True).fill("Laptop")
    with page.expect_navigation():
        page.get_by_label("Name", exact=True).press("Enter")
    connected = page.content()
    assert "Bearer" in connected
    assert page.reload().request.method == "POST"
    assert page.content() == connected

    record = demo.call("farid", "/records", purpose="home", text="I keep bees.")["id"]
    newer = page.context.new_page()
    for tab in (page, newer):
        tab.goto(f"/memories/{record}")
    newer.get_by_label("Tags").fill("garden")
    press(newer, "Save")
    says(newer, "Saved.")
    page.get_by_label("Pinned").check()
    press(page, "Save")
    says(page, "changed after you opened the page")
    press(page, "Save")
    says(page, "Saved.")
    expect(page.get_by_label("Tags")).to_have_value("garden")
    expect(page.get_by_label("Pinned")).to_be_checked()
    demo.faults[:] = [fault for fault in demo.faults if "status of 400" not in fault]


@pytest.mark.parametrize("status", [None, 400, 503])
def test_a_failed_search_does_not_leave_the_old_list(demo, status):
    page = demo.lead("Alice")
    page.goto("/memories")
    listed = page.locator("#results").get_by_role("listitem")
    expect(listed).not_to_have_count(0)
    page.route("**/memories?*", lambda route: route.fulfill(status=status, body="No.") if status else route.abort())
    page.get_by_label("Search").fill("desk")
    says(page, "The results could not be fetched.")
    expect(listed).to_have_count(0)
    page.unroute("**/memories?*")
    press(page, "Try again")
    expect(listed.first).to_contain_text("desk")
    demo.faults[:] = [fault for fault in demo.faults if "Failed to load" not in fault and "htmx" not in fault]
