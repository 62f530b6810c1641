import re
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from accounts.errors import Unauthenticated
from accounts.keys import authenticate
from accounts.models import Person
from memoryapp.models import Delivery, Webhook
from tests.panel.visitors import Visitor, words

pytestmark = pytest.mark.django_db


def works(secret):
    try:
        return bool(authenticate(token=secret, now=timezone.now()))
    except Unauthenticated:
        return False


@pytest.mark.parametrize("answer", ["to:morgan", "end"])
@pytest.mark.parametrize(
    ("page", "form"),
    [
        ("person", {"role": "member", "active": "on"}),
        ("person", {"role": "admin"}),
        ("person_delete", {"handle": "kim"}),
    ],
)
def test_an_admins_keys_are_named_before_they_end_and_can_be_taken_over(morgan, page, form, answer):
    kim = Visitor("kim", "admin")
    _, secret = kim.makes_key("app", "Shop")
    assert "This would end “Shop”" in words(morgan.sends(page, kim.person.id, **form))
    assert works(secret)
    assert morgan.sends(page, kim.person.id, **form, keys=answer).status_code == 200
    assert not Person.objects.filter(handle="kim", role="admin", is_active=True).exists()
    assert works(secret) == (answer != "end")


def test_an_admin_gets_a_guest_in_and_the_guest_can_see_that(morgan, alice):
    Person.objects.filter(id=alice.person.id).update(guest=True)
    shown = morgan.sends("person", alice.person.id, role="member", active="on", email="alice@example.com")
    again = morgan.sends("person_link", alice.person.id)
    assert shown.context["link"].url != again.context["link"].url
    alice.client = Client()
    alice.client.post(urlsplit(again.context["link"].url).path)
    told = words(alice.opens("activity"))
    assert "made a link that signs in as you" in told
    assert "changed the email that you sign in with" in told
    assert morgan.opens("people", q="EXAMPLE.com").context["found"].count == 1


def test_a_first_password_comes_with_an_email_to_sign_in_with(alice):
    password = {"password1": "a long and odd phrase", "password2": "a long and odd phrase"}
    assert "email" in alice.client.post("/account/password/set/", password).context["form"].errors
    alice.client.post("/account/password/set/", password | {"email": "Alice@example.com"})
    signed_in = Client().post("/account/login/", {"login": "alice@example.com", "password": password["password1"]})
    assert signed_in.status_code == 302


def test_the_sign_in_page_says_where_the_setup_link_is():
    assert "printed in the console" in words(Client().get("/account/login/"))
    Visitor("morgan", "admin")
    assert "printed in the console" not in words(Client().get("/account/login/"))


def test_demoting_yourself_leads_to_a_page_that_you_may_open(morgan):
    Visitor("kim", "admin")
    answer = morgan.sends("person", morgan.person.id, role="member", active="on")
    assert (answer.status_code, "You are no longer an admin" in words(answer)) == (200, True)


def test_a_deletion_that_waits_is_shown_and_is_not_cancelled_silently(morgan, alice):
    alice.says("I keep bees.")
    morgan.holds(handle="alice")
    morgan.sends("person_delete", alice.person.id, handle="alice")
    assert "Deletion waits for a hold" in words(morgan.opens("people"))
    assert "Cancel their deletion" in words(morgan.opens("person", alice.person.id))
    assert "deletion is cancelled" in words(morgan.sends("person", alice.person.id, role="member", active="on"))


def test_a_user_name_that_differs_only_by_case_is_asked_about(morgan, alice):
    assert "someone called alice already" in words(morgan.sends("person_add", handle="Alice", role="member"))
    assert "has been added" in words(morgan.sends("person_add", handle="Alice", role="member", another="on"))


def test_no_page_says_that_all_is_well_while_the_worker_is_down(morgan):
    job = morgan.summarises(morgan.says("I keep bees."))
    assert "worker, which is not running" in words(morgan.opens("job", job.id))
    home = words(morgan.opens("home"))
    assert "No worker is running" in home
    assert "Nothing needs" not in home


def test_a_failing_delivery_is_under_failed_until_it_gets_through(morgan):
    now = timezone.now()
    hook = Webhook.objects.create(
        tenant_id=morgan.person.tenant_id, url="https://hooks.example", events=[], paused=True, created_at=now
    )
    Delivery.objects.create(
        webhook=hook, event="record.erased", data={}, error="It failed.", created_at=now, due_at=now
    )
    assert "Resume it" in words(morgan.sends("webhook_retry", hook.id))
    assert morgan.opens("webhook", hook.id, status="failed").context["found"].count == 1
    assert "1 more could not be delivered" in words(morgan.opens("system"))
    assert "not getting through" in words(morgan.opens("home"))


def test_the_policy_form_names_every_fault_at_once(morgan):
    rules = {
        "rules.0.key": "tests",
        "rules.1.key": "lint",
        "rules.1.matches": "{",
        "rules.2.key": "load",
        "rules.2.equals": "passed",
    }
    answer = morgan.sends("policy_add", name="release", purpose="release", **rules)
    assert set(answer.context["form"].errors) == {"instructions", "rules.0.equals", "rules.1.matches"}
    assert not re.search("Give either|null value", words(answer))
