import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from accounts import keys, links, people
from accounts.actor import Actor
from accounts.inputs import NewKey, NewPanelLink, PersonChange
from accounts.models import Person

pytestmark = pytest.mark.django_db

EMAIL = "ines@example.com"
PASSWORD = "heron-on-the-weir"
LOGIN = "/account/login/"


@pytest.fixture
def browser():
    return Client()


@pytest.fixture
def ines():
    person = people.add_person(tenant="birch", handle="ines", role="admin", email=EMAIL, now=timezone.now())
    person.set_password(PASSWORD)
    person.save()
    return person


@pytest.fixture
def application(ines):
    _, token = keys.create_key(actor=Actor.of(ines), new=NewKey(kind="app", name="Chat"), now=timezone.now())
    return keys.authenticate(token=token, on_behalf_of="ines", now=timezone.now())


def operator_link(person, age=timedelta()):
    return urlsplit(links.sign_in_link(person=person, now=timezone.now() - age).url).path


def panel_link(application):
    return urlsplit(links.panel_link(actor=application, new=NewPanelLink(), now=timezone.now()).url).path


def actor_in(browser):
    return browser.get(reverse("panel:home")).wsgi_request.actor


def sign_in(browser, email=EMAIL, password=PASSWORD, **extra):
    browser.post(LOGIN, {"login": email, "password": password}, **extra)
    return actor_in(browser)


def test_a_password_signs_in_and_only_a_post_signs_out(browser, ines):
    assert sign_in(browser, password="wrong") is None
    assert sign_in(browser, email=EMAIL.upper()).person == ines
    browser.get("/account/logout/")
    assert actor_in(browser).is_admin
    browser.post("/account/logout/")
    assert actor_in(browser) is None


def test_guessing_is_throttled_whatever_address_it_comes_by(browser, ines):
    for n in range(5):
        sign_in(browser, password="wrong", REMOTE_ADDR=f"192.0.2.{n}", HTTP_HOST=f"localhost:{8000 + n}")
    assert sign_in(browser) is None


@pytest.mark.parametrize("path", ["/account/signup/", "/account/email/", "/admin/"])
def test_there_is_no_other_way_to_an_account(browser, path):
    assert browser.get(path).status_code == 404


def test_a_reset_link_is_built_on_the_public_address_and_sets_a_password(browser, ines, mailoutbox, settings):
    settings.PUBLIC_URL = "https://memory.example.com"
    browser.post("/account/password/reset/", {"email": EMAIL})
    path = re.search(r"https://memory\.example\.com(/account/\S+)", mailoutbox[0].body)[1]
    browser.post(browser.get(path).url, {"password1": "a-new-long-phrase", "password2": "a-new-long-phrase"})
    assert sign_in(browser) is None
    assert sign_in(browser, password="a-new-long-phrase").person == ines


def test_a_reset_does_not_tell_who_has_an_account(browser, ines, mailoutbox):
    known, unknown = (browser.post("/account/password/reset/", {"email": email}) for email in (EMAIL, "x@example.com"))
    assert known.url == unknown.url
    assert [mail.to for mail in mailoutbox] == [[EMAIL]]


def test_a_former_email_is_no_way_in(browser, ines, mailoutbox):
    sign_in(browser)
    Client().post("/account/password/reset/", {"email": EMAIL})
    people.set_own_email(actor=Actor.of(ines), email="new@example.com", now=timezone.now())
    Client().post("/account/password/reset/", {"email": EMAIL})
    assert len(mailoutbox) == 1
    assert sign_in(Client()) is None
    assert sign_in(Client(), email="new@example.com").person == ines


def test_a_link_is_used_up_by_its_button_and_not_by_looking(browser, ines):
    path = operator_link(ines)
    assert [browser.get(path).status_code for _ in range(2)] == [200, 200]
    assert actor_in(browser) is None
    assert browser.post(path).url == reverse("panel:home")
    assert actor_in(browser).is_admin
    assert Client().post(path).status_code == 404


def test_another_site_cannot_press_the_button(ines):
    assert Client(enforce_csrf_checks=True).post(operator_link(ines)).status_code == 403


def test_an_old_link_reads_like_one_that_never_was(browser, ines):
    for path in (operator_link(ines, age=timedelta(hours=25)), "/link/nothing", "/link/%00", "/setup/nothing"):
        response = browser.post(path)
        assert (response.status_code, response.templates[0].name) == (404, "account/link_ended.html")


def test_someone_new_sets_a_password_after_their_link(browser):
    omar = people.add_person(tenant="birch", handle="omar", email="omar@example.com", now=timezone.now())
    browser.post(operator_link(omar))
    browser.post("/account/password/set/", {"password1": PASSWORD, "password2": PASSWORD})
    assert actor_in(browser).person == omar
    assert sign_in(Client(), email="omar@example.com").person == omar


def test_each_link_brings_its_own_rights_whatever_came_before(browser, ines, application):
    rights = []
    for path in (operator_link(ines), panel_link(application), operator_link(ines)):
        browser.post(path)
        rights.append(actor_in(browser).role)
    assert rights == ["admin", "member", "admin"]


@pytest.mark.parametrize("page", ["set", "change", "reset"])
def test_a_panel_link_does_not_reach_the_password_pages(browser, application, page):
    browser.post(panel_link(application))
    assert browser.get(f"/account/password/{page}/").status_code == 403
    assert browser.post(f"/account/password/{page}/").status_code == 403


def test_a_sign_in_ends_with_the_key_that_made_it(browser, ines, application):
    browser.post(panel_link(application))
    assert actor_in(browser).person == ines
    keys.revoke_key(actor=Actor.of(ines), key_id=application.key_id, now=timezone.now())
    assert actor_in(browser) is None
    assert not browser.session.keys()


def test_a_sign_in_does_not_survive_deactivation(browser, ines):
    omar = people.add_person(tenant="birch", handle="omar", now=timezone.now())
    browser.post(operator_link(omar))
    assert actor_in(browser).person == omar
    for active in (False, True):
        people.put_person(actor=Actor.of(ines), handle="omar", change=PersonChange(active=active), now=timezone.now())
    assert actor_in(browser) is None


@pytest.mark.parametrize(("field", "value"), [("tenant", "Two Words"), ("handle", "x" * 300), ("password", "short")])
def test_setup_survives_a_mistake_and_makes_one_admin(browser, field, value):
    path, spare = (urlsplit(links.setup_link(now=timezone.now()).url).path for _ in range(2))
    form = {"tenant": "birch", "handle": "ines", "email": EMAIL, "password": PASSWORD}
    assert list(browser.post(path, form | {field: value}).context["form"].errors) == [field]
    assert not Person.objects.exists()
    browser.post(path, form)
    assert actor_in(browser).is_admin
    assert Client().get(spare).status_code == 404


def test_pages_are_not_stored_and_leak_no_address(browser, ines):
    headers = browser.get(operator_link(ines)).headers
    assert headers["Cache-Control"] == "no-store"
    assert headers["Referrer-Policy"] == "strict-origin"
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in headers["Content-Security-Policy"]


def test_a_session_means_nothing_to_the_api(browser, ines):
    sign_in(browser)
    response = browser.get("/api/v1/records")
    assert response.status_code == 401
    assert not hasattr(response.wsgi_request, "session")


def test_only_the_health_check_answers_to_any_host(browser):
    statuses = [
        browser.get(path, HTTP_HOST="other.example").status_code for path in ("/healthz", LOGIN, "/api/v1/keys")
    ]
    assert statuses == [200, 400, 400]
