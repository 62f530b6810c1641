"""The pauses, keys, and the admins' pages."""

from urllib.parse import urlsplit

import pytest
from django.template.loader import render_to_string
from django.test import Client
from django.utils import timezone

from accounts.errors import Unauthenticated
from accounts.keys import authenticate
from accounts.people import group_names
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job, Purpose
from tests.panel.visitors import Visitor, url, words


def test_a_pause_takes_effect_and_shows_on_every_page(alice, story):
    alice.sends("switch", pause="recall_paused", turn="off", purpose="release")
    alice.sends("switch", pause="capture_paused", turn="off")
    assert not alice.asks("Did the tests pass?").entries
    for name in ("home", "memories", "contexts", "keys", "settings"):
        assert "Using memories: paused for release Saving new memories: paused" in words(alice.opens(name))
    assert "Using memories: on" in words(alice.sends("switch", pause="recall_paused", turn="on", purpose="release"))
    assert alice.asks("Did the tests pass?").entries


def test_a_switch_makes_no_purpose(alice):
    assert alice.sends("switch", pause="recall_paused", turn="off", purpose="unknown").status_code == 404
    assert alice.sends("switch", pause="role", turn="off").status_code == 400
    assert not Purpose.objects.exists()


def test_an_email_address_has_one_owner(alice, morgan):
    morgan.sends("settings", timezone="UTC", email="one@example.com")
    assert "Someone else" in words(alice.sends("settings", timezone="Asia/Tokyo", email="one@example.com"))
    assert (alice.actor.person.email, alice.actor.person.timezone) == ("", "UTC")


def test_a_key_is_shown_once_and_can_be_revoked(alice):
    made = alice.sends("key_add", name="Laptop", kind="agent", purposes="travel").context
    assert authenticate(token=made["secret"], now=timezone.now()).purposes == {"travel"}
    assert "Laptop" in alice.opens("keys").text
    assert made["secret"] not in alice.opens("keys").text
    alice.sends("revoke", made["key"].id)
    with pytest.raises(Unauthenticated):
        authenticate(token=made["secret"], now=timezone.now())


def test_only_someone_new_gets_a_sign_in_link(alice, morgan):
    link = morgan.sends("person_add", handle="noor", role="staff").context["link"]
    assert "noor" in words(Client().post(urlsplit(link.url).path, follow=True))
    taken = morgan.sends("person_add", handle="alice", role="admin")
    assert (taken.status_code, alice.actor.role) == (400, "member")
    assert "/link/" not in taken.text


def test_changing_someone(alice, morgan):
    morgan.sends("person", alice.person.id, role="staff", groups="hr\r\nsales", active="on")
    assert (alice.actor.role, group_names(alice.person)) == ("staff", ["hr", "sales"])
    assert "Deactivated" in words(morgan.sends("person", alice.person.id, role="staff"))
    assert alice.opens("home").status_code == 302
    assert "only admin" in words(morgan.sends("person", morgan.person.id, role="member", active="on"))


def test_a_purposes_settings(morgan):
    morgan.sends("purpose_add", purpose="travel", assistant_writes="review", review_by="owner")
    again = morgan.sends("purpose_add", purpose="travel", assistant_writes="supported", review_by="owner")
    assert "exists already" in words(again)
    morgan.sends("purpose", "travel", assistant_writes="review", review_by="reviewers")
    assert Purpose.objects.values_list("assistant_writes", "review_by").get() == ("review", "reviewers")


def test_a_failed_job_can_be_tried_again(alice, morgan):
    job = alice.summarises(alice.says("I ship on Thursday."))
    Job.objects.filter(id=job.id).update(status="failed", error="The disk was full.")
    assert url("retry", job.id) in morgan.opens("jobs", status="failed").text
    morgan.sends("retry", job.id)
    run_pending()
    assert "Done" in words(morgan.opens("job", job.id))
    assert "Thursday" not in morgan.opens("job", job.id).text


@pytest.mark.parametrize("page", ["logout", "password/set", "password/reset", "password/reset/done"])
def test_the_account_pages_are_styled(alice, page):
    assert "panel.css" in alice.client.get(f"/account/{page}/", follow=True).text


@pytest.mark.parametrize("status", [400, 403, 404, 429, 500])
def test_an_error_page_needs_no_request(status):
    assert "<h1>" in render_to_string(f"{status}.html")


def test_stopping_one_of_two_shares_says_what_is_still_readable(alice, story):
    noor = Visitor("noor", "staff")
    wide, narrow = alice.shares(story.context, noor, "purpose"), alice.shares(story.context, noor)
    page = words(alice.sends("unshare", narrow.id))
    assert ("noor can still read" in page, "Still opens it" in page, "No longer" in page) == (True, True, False)
    assert "No longer shared with noor." in words(alice.sends("unshare", wide.id))
    assert "You stopped sharing answers with noor" in words(alice.opens("activity"))
