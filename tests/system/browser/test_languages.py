"""A customer's pages in German, whose words are the longest, on a phone."""

import pytest
from playwright.sync_api import expect

from tests.system.browser.audit import faults_of
from tests.system.browser.demo import PHONE, follow, press

pytestmark = pytest.mark.xdist_group("browser")


def test_a_customer_forgets_in_german_and_switches_to_spanish(demo):
    demo.call("kunde", "/records", purpose="release", text="Ich wohne in Kiel.")
    page = demo.stranger(viewport=PHONE, locale="de-DE")
    page.goto(demo.call("kunde", "/panel-links")["url"])
    press(page, "Weiter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Was Ihr Assistent über Sie weiß")
    assert faults_of(page) == []
    follow(page, "Vergessen")
    expect(page.get_by_role("heading", level=1)).to_have_text("Diese Erinnerung löschen?")
    assert faults_of(page) == []
    follow(page, "Español")
    page.get_by_label("Entiendo que esto no se puede deshacer").check()
    press(page, "Borrar para siempre")
    expect(page.get_by_role("heading", level=1)).to_have_text("Borrado: 1 recuerdo")
