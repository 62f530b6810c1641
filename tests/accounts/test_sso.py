"""Single sign-on, against an OpenID Connect provider on loopback."""

import os
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from allauth.socialaccount.models import SocialAccount
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.urls import reverse

from accounts.models import Person
from accounts.people import group_names
from memoryapp.project import environment
from tests.accounts.factors import actor_in, add_app, code_for, gives
from tests.accounts.identity_provider import identity_provider
from tests.backups.conftest import operator  # noqa: F401
from tests.panel.visitors import Visitor, words
from tests.promises.test_no_trace import tables_holding

pytestmark = pytest.mark.long

EMAIL = "alice@example.com"
VERIFIED = {"email": EMAIL, "email_verified": True}


@pytest.fixture(scope="module")
def issuer():
    with identity_provider() as url:
        yield url


@pytest.fixture
def sso(issuer, settings, admin):
    """Return a function that signs in at the provider, and gives the browser with its last page."""
    settings.OIDC_URL, settings.OIDC_TENANT, settings.OIDC_ADD_PEOPLE = issuer, "mesa", "all"
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "wellkept", "not-a-real-secret"

    def sign_in(subject, *, browser=None, address=None, answer=None, **claims):
        browser = browser or Client()
        address = address or browser.get(reverse("sso_begin"), {"next": "/memories"}).url
        assert parse_qs(urlsplit(address).query)["code_challenge_method"] == ["S256"]
        with httpx.Client(trust_env=False) as provider:
            provider.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
            back = provider.post(address, data=answer or {"sub": subject}).headers["Location"]
        browser.callback = back.removeprefix(settings.PUBLIC_URL)
        browser.page = browser.get(browser.callback)
        return browser

    return sign_in


def who(browser):
    return (actor := actor_in(browser)) and actor.person.handle


def connect(sso, browser, subject):
    return sso(subject, browser=browser, address=browser.get(reverse("sso_connect")).context["address"])


def test_a_newcomer_is_added_and_is_known_by_their_subject_alone(sso):
    assert reverse("sso_begin") in Client().get(reverse("account_login")).text
    first = sso("s-1", preferred_username="alice", name="Zqxjk", **VERIFIED)
    assert (first.page.url, actor_in(first).person.email, actor_in(first).role) == ("/memories", EMAIL, "member")
    assert who(sso("s-1", preferred_username="admin", email="new@example.com")) == "alice"
    assert tables_holding("zqxjk") == set()


@pytest.mark.parametrize(
    ("adding", "added"), [("none", [None, None]), ("with-role", ["ana", None]), ("all", ["ana", "ben"])]
)
def test_the_operator_says_who_is_added(sso, settings, adding, added):
    settings.OIDC_ADD_PEOPLE, settings.OIDC_ROLES = adding, {"everyone": "member"}
    ana, ben = sso("s-1", preferred_username="ana", groups=["everyone"]), sso("s-2", preferred_username="ben")
    assert [who(ana), who(ben)] == added


def test_role_and_groups_follow_the_claims_at_each_sign_in(sso, settings):
    settings.OIDC_ROLES, settings.OIDC_ROLES_CLAIM = {"it": "admin", "desk": "staff"}, "realm_access.roles"
    settings.OIDC_GROUPS_CLAIM = "groups"

    def rights(**claims):
        person = actor_in(sso("s-1", preferred_username="alice", **claims)).person
        return person.role, group_names(person)

    assert rights(realm_access={"roles": ["desk", "it"]}, groups=["hr", "unknown", 7, {}]) == ("admin", ["hr"])
    assert rights(realm_access={"roles": "desk"}, groups="legal") == ("staff", ["legal"])
    assert rights() == ("member", [])


def test_rights_that_no_setting_names_are_left_alone(sso, admin):
    admin.put("/people/alice", role="reviewer", groups=["hr"], email=EMAIL)
    person = actor_in(sso("s-1", groups=["legal"], **VERIFIED)).person
    assert (person.handle, person.role, group_names(person)) == ("alice", "reviewer", ["hr"])


def test_the_only_admin_stays_one(sso, admin, settings):
    settings.OIDC_ROLES = {"it": "admin"}
    admin.put("/people/admin", email=EMAIL)
    assert actor_in(sso("s-1", **VERIFIED)).role == "admin"
    admin.put("/people/bob", role="admin")
    assert actor_in(sso("s-1", **VERIFIED)).role == "member"


@pytest.mark.parametrize("verified", [{}, {"email_verified": False}, {"email_verified": "false"}])
def test_an_unverified_email_takes_no_account(sso, admin, verified):
    admin.put("/people/alice", role="member", email=EMAIL)
    person = actor_in(sso("s-1", preferred_username="other", email=EMAIL, **verified)).person
    assert (person.handle, person.email) == ("other", "")


def test_an_address_that_someone_typed_as_their_own_draws_nobody_in(sso, bob, settings):
    settings.OIDC_ROLES = {"it": "admin"}
    bob.patch("/me", email=EMAIL)
    refused = sso("s-1", preferred_username="alice", groups=["it"], **VERIFIED)
    assert (who(refused), bob.get("/me")["role"]) == (None, "member")
    assert "already has your email" in words(refused.page)


def test_an_address_that_passed_to_a_newcomer_takes_no_account(sso):
    assert who(sso("s-1", preferred_username="alice", **VERIFIED)) == "alice"
    assert who(sso("s-2", preferred_username="alicia", **VERIFIED)) is None


@pytest.mark.parametrize("handle", ["admin", "Admin", "guest", "", "a\nb", 7])
def test_a_claim_that_equals_a_handle_or_is_none_lets_nobody_in(sso, app, handle):
    app.acting_for("guest").remember("I keep bees.")
    refused = sso("s-1", preferred_username=handle)
    assert (who(refused), refused.page.status_code // 100, Person.objects.count()) == (None, 4, 2)


def test_neither_a_guest_nor_another_tenants_person_is_matched(sso, app, admin, cedar_admin):
    app.acting_for("guest").remember("I keep bees.")
    admin.put("/people/guest", email=EMAIL)
    cedar_admin.put("/people/admin", email="cedar@example.com")
    for email in (EMAIL, "cedar@example.com"):
        assert who(sso("s-1", preferred_username="new", email=email, email_verified=True)) is None
    assert SocialAccount.objects.count() == 0


def test_another_issuer_does_not_inherit_a_subject(sso, settings):
    sso("s-1", preferred_username="alice")
    settings.OIDC_URL += "/.well-known/openid-configuration"
    assert who(sso("s-1", preferred_username="bob")) == "bob"


def test_a_deactivated_person_stays_out(sso, admin):
    sso("s-1", preferred_username="alice")
    admin.put("/people/alice", active=False)
    refused = sso("s-1", preferred_username="renamed")
    assert (who(refused), "deactivated" in words(refused.page), Person.objects.count()) == (None, True, 2)


def test_the_second_factor_is_still_asked_for(sso):
    secret, _ = add_app(sso("s-1", preferred_username="alice"))
    again = sso("s-1")
    assert (who(again), again.page.url) == (None, reverse("mfa_authenticate"))
    assert gives(again, code_for(secret)).person.handle == "alice"


def test_someone_signed_in_connects_an_account_that_is_nobody_elses(sso):
    connect(sso, Visitor("alice").client, "s-1")
    assert who(sso("s-1")) == "alice"
    assert "Someone else here" in words(connect(sso, Visitor("bob").client, "s-1").page)


def test_a_cancelled_or_repeated_answer_signs_nobody_in(sso):
    cancelled = sso("s-1", answer={"action": "deny"})
    assert (who(cancelled), cancelled.page.status_code) == (None, 401)
    other = Client()
    assert other.get(sso("s-1", preferred_username="alice").callback).status_code == 401
    assert who(other) is None


def test_a_provider_that_fails_is_explained(sso, settings):
    settings.OIDC_URL += "/nothing-here"
    page = Client().get(reverse("sso_begin"))
    assert (page.status_code, "could not be reached" in words(page)) == (502, True)


def test_deleting_a_person_leaves_nothing_of_the_providers(sso, admin):
    sso("s-1", preferred_username="zqxjk", **VERIFIED)
    assert tables_holding("zqxjk") and SocialAccount.objects.exists()
    admin.delete("/people/zqxjk")
    assert (tables_holding("zqxjk"), tables_holding(EMAIL), SocialAccount.objects.count()) == (set(), set(), 0)


@pytest.mark.postgresql
def test_a_restore_brings_back_neither_a_role_nor_a_replaced_account(operator, sso, settings):  # noqa: F811
    settings.OIDC_ROLES = {"it": "admin"}
    alice = sso("s-1", preferred_username="alice", groups=["it"])
    backup = operator.back_up()
    connect(sso, alice, "s-2")
    operator.restore(backup)
    assert (Person.objects.get(handle="alice").role, who(sso("s-1", preferred_username="alice"))) == ("member", None)


def test_without_a_provider_nothing_is_offered(db):
    assert reverse("sso_begin") not in Client().get(reverse("account_login")).text
    assert [Client().get(reverse(name)).status_code for name in ("sso_begin", "sso_callback")] == [404, 404]


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"TENANT": ""}, "needs WELLKEPT_OIDC_TENANT"),
        ({"URL": "http://id.example.com"}, "must start with https://"),
        ({"ROLES": "it=boss"}, "WELLKEPT_OIDC_ROLES: It must look like"),
        ({"ROLES": "admin"}, "WELLKEPT_OIDC_ROLES: It must look like"),
        ({"ADD_PEOPLE": "with-role"}, "needs WELLKEPT_OIDC_ROLES"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, changed, cause):
    for name, value in ({"URL": "https://id.example.com", "CLIENT_ID": "w", "TENANT": "mesa"} | changed).items():
        monkeypatch.setitem(os.environ, f"WELLKEPT_OIDC_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=cause):
        environment.read()
