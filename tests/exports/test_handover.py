"""An admin answers a request for someone's data, and is not shown it."""

import json
import re
from datetime import timedelta
from urllib.parse import urlsplit

import pyrage
import pytest
import time_machine
from django.test import Client
from django.utils import timezone
from pyrage import x25519

from tests.accounts.factors import actor_in, add_app
from tests.panel.visitors import Visitor, words
from tests.support.caller import refused

EMAIL, SAID = "noor@example.com", "I keep bees."


@pytest.fixture
def guest(app):
    guest = app.acting_for("noor")
    guest.remember(SAID)
    guest.recall("Which insects?")
    return guest


def link_in(mail):
    return urlsplit(re.search(r"http\S+", mail.body)[0]).path


def fetched(browser, link):
    answer = browser.post(link, {"format": "json"})
    return json.loads(answer.getvalue()) if answer.streaming else answer.status_code


def actions(caller):
    return [event["action"] for event in caller.get("/activity")["results"]]


def test_a_guest_downloads_by_a_link_that_only_they_were_sent(guest, admin, mailoutbox):
    own = json.loads(guest.send("GET", "/export?include=all").getvalue())
    assert list(admin.post("/people/noor/download-link", email=EMAIL)) == ["expires_at"]
    link, browser = link_in(mailoutbox[0]), Client()
    assert (mailoutbox[0].to, SAID in mailoutbox[0].body) == ([EMAIL], False)
    assert [SAID in visitor.get(link).text for visitor in (Client(), browser)] == [False, False]

    theirs = fetched(browser, link)

    assert (theirs["records"], theirs["queries"]) == (own["records"], own["queries"])
    assert SAID in str(theirs["records"]) and "Which insects?" in str(theirs["queries"])
    assert (actor_in(browser), fetched(Client(), link)) == (None, 404)
    assert fetched(browser, link)["records"] == own["records"]
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert fetched(browser, link) == 404
    assert "export.emailed_elsewhere" in actions(guest)


def test_the_link_signs_nobody_in_and_ends_with_time_or_a_newer_one(guest, admin, mailoutbox):
    admin.put("/people/noor", email=EMAIL)
    for _ in range(2):
        admin.call("POST", "/people/noor/download-link", {})
    older, newer = map(link_in, mailoutbox)
    assert Client().post(newer.replace("your-data", "link")).status_code == 404
    assert [Client().get(link).status_code for link in (older, newer)] == [404, 200]
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert fetched(Client(), newer) == 404
    assert actions(guest).count("export.emailed") == 2


def test_someone_who_has_left_can_still_be_answered(guest, admin, mailoutbox):
    admin.put("/people/noor", active=False)
    admin.post("/people/noor/download-link", email=EMAIL)
    assert SAID in str(fetched(Client(), link_in(mailoutbox[0])))


def test_a_second_factor_guards_the_link(admin, mailoutbox):
    noor = Visitor("noor")
    noor.says(SAID)
    add_app(noor.client)
    admin.post("/people/noor/download-link", email=EMAIL)
    link = link_in(mailoutbox[0])
    assert [fetched(browser, link) for browser in (Client(), Visitor("bob").client)] == [403, 403]
    assert SAID in str(fetched(noor.client, link))
    assert "sent to an email that they typed in" in words(noor.opens("activity"))


def test_a_link_that_cannot_reach_them_is_refused(guest, admin, settings, mailoutbox):
    admin.put("/people/admin", email="admin@example.com")
    for body in ({}, {"email": "Admin@example.com"}):
        with refused(400, field="email"):
            admin.call("POST", "/people/noor/download-link", body)
    with refused(403):
        admin.new_key("person", purposes=["travel"]).post("/people/noor/download-link", email=EMAIL)
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    with refused(409):
        admin.post("/people/noor/download-link", email=EMAIL)
    assert (mailoutbox, [action for action in actions(guest) if action.startswith("export")]) == ([], [])


def test_an_encrypted_export_opens_with_their_key(guest, admin):
    key, before = x25519.Identity.generate(), actions(guest)
    sealed = admin.send("GET", f"/people/noor/encrypted-export?public_key={key.to_public()}").getvalue()
    assert SAID.encode() not in sealed
    assert SAID in str(json.loads(pyrage.decrypt(sealed, [key]))["records"])
    assert sorted(actions(guest)) == sorted([*before, "export.encrypted", "memory.exported"])
    with refused(400, field="public_key") as problem:
        admin.get("/people/noor/encrypted-export", public_key=str(key))
    assert str(key) not in str(problem)
