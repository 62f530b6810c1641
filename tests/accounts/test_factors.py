"""Second factors: no way in passes them by, and none that was removed comes back."""

import re
from urllib.parse import urlsplit

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from accounts import links
from accounts.models import Person
from memoryapp.system.secret_key import change_key
from tests.accounts.factors import actor_in, add_app, code_for, gives
from tests.backups.conftest import operator  # noqa: F401
from tests.panel.visitors import words
from tests.promises.test_no_trace import tables_holding
from tests.support.caller import refused

EMAIL, PASSWORD = "alice@example.com", "heron-on-the-weir"


def by_password():
    browser = Client()
    browser.post(reverse("account_login"), {"login": EMAIL, "password": PASSWORD})
    return browser


def by_link(url=None):
    url = url or links.sign_in_link(person=Person.objects.get(email=EMAIL), now=timezone.now()).url
    browser = Client()
    browser.post(urlsplit(url).path)
    return browser


@pytest.fixture
def browser(admin):
    """Alice, who has just signed in with her password."""
    admin.put("/people/alice", role="member", email=EMAIL)
    person = Person.objects.get(email=EMAIL)
    person.set_password(PASSWORD)
    person.save()
    return by_password()


@pytest.mark.parametrize("way_in", [by_password, by_link])
def test_a_sign_in_waits_for_the_code(browser, way_in):
    secret, _ = add_app(browser)
    other = way_in()
    assert actor_in(other) is None
    assert gives(other, code_for(secret, 300)) is None
    assert gives(other, code := code_for(secret)).via == "session"
    assert gives(way_in(), code) is None


def test_an_applications_link_waits_too_and_keeps_its_limits(browser, app):
    secret, _ = add_app(browser)
    other = by_link(app.acting_for("alice").post("/panel-links", purpose="travel")["url"])
    assert actor_in(other) is None
    actor = gives(other, code_for(secret))
    assert (actor.via, actor.purposes) == ("link", {"travel"})
    for page in ("mfa_index", "mfa_deactivate_totp", "mfa_view_recovery_codes", "mfa_add_webauthn", "sso_connect"):
        assert other.get(reverse(page)).status_code == 403


def test_a_password_reset_leaves_the_second_step(browser, mailoutbox):
    _, codes = add_app(browser)
    other = Client()
    other.post(reverse("account_reset_password"), {"email": EMAIL})
    form = other.get(urlsplit(re.search(r"http\S+/reset/key/\S+", mailoutbox[0].body)[0]).path).url
    other.post(form, {"password1": f"{PASSWORD}!", "password2": f"{PASSWORD}!"})
    other.post(reverse("account_login"), {"login": EMAIL, "password": f"{PASSWORD}!"})
    assert actor_in(other) is None
    assert gives(other, codes[0]).person.email == EMAIL
    assert gives(by_link(), codes[0]) is None


def test_guessing_is_paused(browser):
    secret, _ = add_app(browser)
    other = by_link()
    for _ in range(5):
        gives(other, "000")
    assert gives(other, code_for(secret)) is None


def test_someone_deactivated_at_the_second_step_stays_out(browser, admin):
    secret, _ = add_app(browser)
    other = by_link()
    admin.put("/people/alice", active=False)
    assert gives(other, code_for(secret)) is None


def test_an_older_sign_in_must_give_a_code_to_remove_the_app(browser):
    secret, _ = add_app(browser)
    with time_machine.travel(timezone.now().timestamp() + 3600):
        browser.post(reverse("account_reauthenticate"), {"password": PASSWORD})
        asked = browser.post(reverse("mfa_deactivate_totp")).url
        assert (asked.startswith(reverse("mfa_reauthenticate")), Authenticator.objects.count()) == (True, 2)
        browser.post(asked, {"code": code_for(secret)})
    assert Authenticator.objects.count() == 0


def test_secrets_are_encrypted_and_outlast_a_change_of_key(browser, settings):
    secret, codes = add_app(browser)
    assert tables_holding(secret.lower()) == tables_holding(codes[0]) == set()
    change_key(settings.SECRET_KEY, new_key := "another-secret-key" * 3)
    settings.SECRET_KEY = new_key
    assert gives(by_link(), code_for(secret))
    assert gives(by_link(), codes[0])


def test_a_lost_key_lets_nobody_past_and_says_why(browser, settings):
    secret, _ = add_app(browser)
    settings.SECRET_KEY = "another-secret-key" * 3
    other = by_link()
    assert "server lost its key" in words(other.post(reverse("mfa_authenticate"), {"code": code_for(secret)}))
    assert actor_in(other) is None


def test_an_admin_resets_them_and_the_person_is_told(browser, admin):
    add_app(browser)
    limited = admin.new_key("person", purposes=["travel"])
    with refused(403):
        limited.post("/people/alice/reset-second-factors")
    with refused(409):
        admin.post("/people/admin/reset-second-factors")
    assert [admin.post("/people/alice/reset-second-factors")["removed"] for _ in range(2)] == [True, False]
    told = words(by_password().get(reverse("panel:activity")))
    assert told.count("removed the second steps that you sign in with") == 1


def test_deleting_a_person_removes_allauths_rows(browser, admin):
    add_app(browser)
    person_id = Person.objects.get(email=EMAIL).id
    assert {"mfa_authenticator", "account_emailaddress"} <= tables_holding(person_id.hex) | tables_holding(
        str(person_id)
    )
    browser.post(reverse("account_logout"))
    admin.delete("/people/alice")
    assert (Authenticator.objects.count(), tables_holding(EMAIL)) == (0, set())


@pytest.mark.long
@pytest.mark.postgresql
class TestAfterARestore:
    def test_a_used_recovery_code_stays_used(self, operator, browser):  # noqa: F811
        _, codes = add_app(browser)
        backup = operator.back_up()
        assert gives(by_link(), codes[0])
        operator.restore(backup)
        assert [bool(gives(by_password(), code)) for code in codes[:2]] == [False, True]

    def test_factors_that_the_operator_reset_stay_gone(self, operator, browser):  # noqa: F811
        add_app(browser)
        backup = operator.back_up()
        operator.run("add-user", "mesa", "alice", "--reset-second-factors")
        operator.restore(backup)
        assert Authenticator.objects.count() == 0
        assert actor_in(by_password())

    def test_a_replaced_app_is_gone_and_the_password_alone_is_no_way_in(self, operator, browser):  # noqa: F811
        add_app(browser)
        backup = operator.back_up()
        browser.post(reverse("mfa_deactivate_totp"))
        add_app(browser)
        assert re.search(r"add-user .*mesa alice", operator.restore(backup))
        assert (Authenticator.objects.count(), actor_in(by_password())) == (0, None)
