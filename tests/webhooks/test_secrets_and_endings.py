"""A webhook's secret, delivery over TLS, and the contexts that end without a change to a record."""

import ssl
from datetime import timedelta
from ipaddress import ip_network

import pytest
import time_machine
import trustme
from django.apps import apps
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from memoryapp.models import Webhook
from memoryapp.webhooks import delivery, http, messages
from tests.panel.visitors import Visitor, words
from tests.promises.test_no_trace import tables_holding
from tests.support.caller import refused
from tests.support.checks import pins
from tests.support.webhooks import receiving
from tests.webhooks.test_webhooks import heard, tried


@pytest.fixture
def hook(admin, receiver):
    return admin.post("/webhooks", url=receiver.url, events=["context.outdated"])


def accepted_by(admin, hook, receiver, *secrets):
    def accepts(secret):
        try:
            return bool(Verifier(secret).verify(request.body, request.headers))
        except WebhookVerificationError:
            return False

    tried(admin, hook)
    request = receiver.got.pop()
    return list(map(accepts, secrets))


def test_old_secrets_sign_until_their_overlap_ends_and_none_is_stored_readable(admin, hook, receiver):
    def rotate(**body):
        return admin.post(f"/webhooks/{hook['id']}/secret", **body)["secret"]

    secrets = [hook["secret"], rotate(overlap_hours=1), rotate()]
    assert accepted_by(admin, hook, receiver, *secrets) == [True, True, True]
    assert not any(tables_holding(secret.removeprefix("whsec_")) for secret in secrets)
    assert admin.get(f"/webhooks/{hook['id']}")["overlap_until"]
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert accepted_by(admin, hook, receiver, *secrets) == [False, True, True]
    assert accepted_by(admin, hook, receiver, *secrets, rotate(overlap_hours=0)) == [False, False, False, True]
    assert admin.get(f"/webhooks/{hook['id']}")["overlap_until"] is None
    with refused(400, "invalid"):
        rotate(overlap_hours=-1)
    for _ in range(messages.OLD_SECRETS):
        rotate()
    with refused(413, "too_large"):
        rotate()


def test_the_panel_replaces_a_secret(admin, hook, receiver):
    morgan = Visitor("morgan", role="admin")
    page = morgan.sends("webhook_secret", hook["id"], overlap_hours=24)
    assert page.context["secret"] in page.text
    assert accepted_by(admin, hook, receiver, hook["secret"], page.context["secret"]) == [True, True]
    assert "The old one works too until" in words(morgan.opens("webhook", hook["id"]))


def test_the_upgrade_encrypts_a_stored_secret(admin, hook, receiver):
    Webhook.objects.update(secret=hook["secret"])
    [upgrade] = [step for step in MigrationLoader(None).disk_migrations.values() if "encrypt_secrets" in step.name]
    upgrade.operations[-1].code(apps, None)
    assert tables_holding(hook["secret"]) == set()
    assert accepted_by(admin, hook, receiver, hook["secret"]) == [True]


@pytest.mark.parametrize(
    ("name", "trusted", "status"),
    [("127.0.0.1", True, "delivered"), ("other.example", True, "failed"), ("127.0.0.1", False, "failed")],
)
def test_a_message_goes_over_tls_only_to_a_trusted_certificate(
    admin, settings, monkeypatch, tmp_path, name, trusted, status
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    (authority if trusted else trustme.CA()).issue_cert(name).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setattr(http, "_tls", http._tls.__wrapped__)
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with receiving(tls) as receiver:
        hook = admin.post("/webhooks", url=receiver.url)
        sent = tried(admin, hook)
        assert (hook["url"][:6], sent["status"]) == ("https:", status)
        assert heard(receiver, hook) == ({} if status == "failed" else {"webhook.test": [{}]})
        assert ("certificate" in (sent["error"] or "")) == (status == "failed")


def outdated(receiver, hook):
    delivery.sweep(timezone.now())
    told = heard(receiver, hook).get("context.outdated", [])
    return {(data["handle"], data["cause"], context) for data in told for context in data["contexts"]}


@pytest.mark.parametrize("path", ["/me", "/scopes/release"])
def test_a_pause_is_told_once(hook, receiver, alice, bob, path):
    for person in (bob, alice):
        person.remember("I keep bees.")
        context = person.recall("bees")
    alice.patch(path, capture_paused=True)
    assert outdated(receiver, hook) == set()
    alice.patch(path, recall_paused=True)
    assert outdated(receiver, hook) == {("alice", "paused", context["id"])}
    alice.patch(path, recall_paused=False)
    alice.patch(path, recall_paused=True)
    assert outdated(receiver, hook) == set()


def test_a_passed_date_is_told_once_also_for_what_rests_on_the_record(hook, receiver, alice, bob):
    ends = timezone.now() + timedelta(hours=1)
    cast = alice.remember("My arm is in a cast.", expires_at=ends.isoformat())
    alice.remember("I cannot swim.", depends_on=pins(cast))
    bob.remember("I keep bees.")
    bob.recall("bees")
    contexts = [alice.recall(query) for query in ("cast", "swim")]
    assert outdated(receiver, hook) == set()
    with time_machine.travel(ends + timedelta(seconds=1)):
        assert [alice.get(f"/contexts/{context['id']}")["current"] for context in contexts] == [False, False]
        assert outdated(receiver, hook) == {("alice", "expired", context["id"]) for context in contexts}
        assert outdated(receiver, hook) == set()
