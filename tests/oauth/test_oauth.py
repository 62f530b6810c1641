"""Registering, consenting, and how a consent ends."""

from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.conf import settings as real_settings
from django.test import Client
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken

from accounts.errors import Unauthenticated
from accounts.inputs import PersonChange
from accounts.keys import visible_keys
from accounts.people import put_person
from memoryapp.backups.restore import apply_ledger
from memoryapp.forgetting.erase import delete_person
from memoryapp.oauth.validator import Validator
from memoryapp.retention.enforce import enforce
from tests.oauth.flow import CALLBACK, CHOICES, RESOURCE, Connector, actor_of, register, sent_to, told
from tests.panel.visitors import Visitor, words
from tests.promises.test_no_trace import tables_holding
from tests.support.caller import Caller, refused

pytestmark = pytest.mark.django_db


@pytest.fixture
def alice():
    return Visitor("alice")


@pytest.fixture
def desk():
    return Connector()


def set_active(active):
    admin = Visitor("morgan", "admin").actor
    put_person(actor=admin, handle="alice", change=PersonChange(active=active), now=timezone.now())


def test_discovery_offers_only_the_code_flow_at_the_configured_address(client, settings):
    address = settings.CONFIGURED_URL = "https://memory.example"
    settings.OAUTH2_PROVIDER = real_settings.OAUTH2_PROVIDER | {"OIDC_ISS_ENDPOINT": address}
    for ending in ("", "/mcp"):
        resource = client.get(f"/.well-known/oauth-protected-resource{ending}").json()
        assert (resource["resource"], resource["authorization_servers"]) == (f"{address}/mcp", [address])
    server = client.get("/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["registration_endpoint"]) == (address, f"{address}/oauth/register")
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert server["client_id_metadata_document_supported"] is False


@pytest.mark.postgresql
@pytest.mark.parametrize("method", ["none", "client_secret_post"])
def test_a_consent_is_an_agent_key_for_mcp_alone(alice, method):
    grants = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:jwt-bearer"]
    desk = Connector(token_endpoint_auth_method=method, grant_types=grants, client_name="<b>Desk</b>")
    assert "It calls itself <b>Desk</b>" in words(alice.client.get(desk.address()))
    answer = told(sent_to(alice.client.post(desk.address(scope="other"), CHOICES | {"saving": "save"})))
    assert (answer["state"], answer["iss"]) == ("s 1", "http://testserver")
    assert not visible_keys(alice.actor)

    issued = desk.exchange(answer["code"], resource=RESOURCE)
    actor = actor_of(issued)
    assert (actor.via, actor.person, actor.purposes, actor.key.trusted) == ("agent", alice.person, {"cooking"}, True)
    assert desk.exchange(answer["code"])["error"] == "invalid_grant"
    assert list(visible_keys(alice.actor)) == [actor.key]
    assert "you allowed it by signing in" in words(alice.opens("keys"))
    secrets = [issued["access_token"], issued["refresh_token"], desk.identity.get("client_secret", "no-such-word")]
    assert not any(tables_holding(secret.lower()) for secret in secrets)
    with refused(401):
        Caller(issued["access_token"]).get("/records")
    with pytest.raises(Unauthenticated):
        actor_of(issued, host="localhost")


def test_two_consents_to_one_client_keep_their_own_keys(alice, desk):
    first, second = desk.connect(alice), desk.connect(alice, resource=None)
    alice.sends("revoke", actor_of(first).key_id)
    assert actor_of(desk.refresh(second)).key == visible_keys(alice.actor).get()


def test_consent_is_given_in_person_and_never_skipped(alice, desk):
    assert Client().get(desk.address()).url.startswith("/account/login/?next=/oauth/authorize")
    desk.connect(alice)
    for hurry in ({"approval_prompt": "auto"}, {"prompt": "none"}):
        assert "Let this assistant use your memories?" in words(alice.client.get(desk.address(**hurry)))
    answer = told(sent_to(alice.client.post(desk.address(), {"decline": "yes"})))
    assert (answer["error"], answer["state"], answer["iss"]) == ("access_denied", "s 1", "http://testserver")
    assert alice.client.post(desk.address(), CHOICES | {"name": "x" * 300}).status_code == 400
    alice.comes_by_link(Visitor("morgan", "admin").makes_key("app")[1])
    assert alice.client.post(desk.address(), CHOICES).status_code == 403
    assert not Grant.objects.exists()


def test_a_wrong_request_gets_no_code_and_leads_nowhere_by_itself(alice, desk):
    for change, cause in [
        ({"client_id": "unknown"}, "does not know this assistant"),
        ({"redirect_uri": "http://localhost:7777/other"}, "does not know this assistant"),
        ({"redirect_uri": "http://localhost:port/callback"}, "add it again"),
        ({"code_challenge": None}, "Code challenge required"),
        ({"code_challenge": "é" * 43}, "S256"),
        ({"code_challenge_method": "plain"}, "S256"),
        ({"response_type": "token"}, "unauthorized_client"),
        ({"resource": "http://localhost/mcp"}, RESOURCE),
    ]:
        response = alice.client.post(desk.address(**change), CHOICES)
        assert (response.status_code, "Refresh" in response, cause in words(response)) == (400, False, True), change
    assert not Grant.objects.exists()


def test_a_wrong_exchange_makes_no_key(alice, desk):
    code = desk.code(alice)
    for change, error in [
        ({"code_verifier": "w" * 50}, "invalid_grant"),
        ({"client_id": Connector().identity["client_id"]}, "invalid_grant"),
        ({"resource": "http://["}, "invalid_target"),
        ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
        ({"code_verifier": "\0"}, "invalid_request"),
    ]:
        assert desk.exchange(code, **change)["error"] == error, change
    set_active(False)
    assert desk.exchange(code)["error"] == "invalid_grant"
    set_active(True)
    assert desk.exchange(code)["error"] == "invalid_grant"
    assert not visible_keys(alice.actor)


@pytest.mark.parametrize("step", ["confirm_redirect_uri", "save_bearer_token", "get_original_scopes"])
def test_of_two_overlapping_requests_only_one_gets_tokens(alice, desk, monkeypatch, step):
    refreshing, rivals = step == "get_original_scopes", []
    send = partial(desk.refresh, desk.connect(alice)) if refreshing else partial(desk.exchange, desk.code(alice))

    def overtaken(*arguments):
        monkeypatch.undo()
        rivals.append(send())
        return getattr(Validator, step)(*arguments)

    monkeypatch.setattr(Validator, step, overtaken)
    assert send()["error"] == "invalid_grant"
    assert actor_of(rivals[0]).key == visible_keys(alice.actor).get()


def test_a_token_lasts_an_hour_and_a_refresh_keeps_its_key(alice, desk):
    issued = desk.connect(alice)
    key = actor_of(issued).key
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        with pytest.raises(Unauthenticated):
            actor_of(issued)
        enforce(timezone.now())
        assert actor_of(desk.refresh(issued)).key == key


@pytest.mark.parametrize(
    "ending", ["panel", "access_token", "refresh_token", "reuse", "deactivation", "deletion", "idle", "restore"]
)
def test_a_key_and_its_tokens_end_together(alice, desk, ending):
    first = desk.connect(alice)
    issued = desk.refresh(first)
    actor = actor_of(issued)
    match ending:
        case "panel":
            alice.sends("revoke", actor.key_id)
        case "access_token" | "refresh_token":
            assert desk.post("revoke", token=issued[ending]).status_code == 200
        case "reuse":
            assert desk.refresh(first)["error"] == "invalid_grant"
        case "deactivation":
            set_active(False)
            set_active(True)
        case "deletion":
            desk.code(alice)
            delete_person(actor=Visitor("morgan", "admin").actor, handle="alice", now=timezone.now())
        case "idle":
            desk.code(alice)
            with time_machine.travel(timezone.now() + timedelta(days=91)):
                enforce(timezone.now())
        case "restore":
            desk.code(alice)
            apply_ledger([], without_ledger=True, now=timezone.now())
    assert not visible_keys(Visitor("alice").actor)
    assert [model.objects.count() for model in (AccessToken, RefreshToken, Grant)] == [0, 0, 0]
    assert desk.refresh(issued)["error"] == ("invalid_client" if ending == "idle" else "invalid_grant")
    with pytest.raises(Unauthenticated):
        actor_of(issued)


def test_a_bad_registration_names_its_cause(client):
    for fields, error, cause in [
        ({"redirect_uris": ["http://assistant.example/back"]}, "invalid_redirect_uri", "https"),
        ({"redirect_uris": [f"{CALLBACK}#part"]}, "invalid_redirect_uri", "fragment"),
        ({"redirect_uris": []}, "invalid_redirect_uri", "at least 1"),
        ({"client_name": {}}, "invalid_client_metadata", "client_name"),
        ({"grant_types": ["password"]}, "invalid_client_metadata", "authorization_code"),
    ]:
        answer = register(**fields).json()
        assert (answer["error"], cause in answer["error_description"]) == (error, True), answer
    assert client.post("/oauth/register", "{", content_type="application/json").status_code == 400
    assert not Application.objects.exists()


def test_registration_is_limited_and_unused_clients_are_pruned(alice, desk):
    with time_machine.travel(timezone.now(), tick=False):
        assert [register().status_code for _ in range(30)] == [201] * 29 + [429]
    alice.sends("revoke", actor_of(desk.connect(alice)).key_id)
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        enforce(timezone.now())
    assert Application.objects.get().client_id == desk.identity["client_id"]
