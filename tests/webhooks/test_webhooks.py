"""Webhooks. Delivery is to a loopback receiver; the address guard meets only a stubbed resolver and connection."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from ipaddress import ip_network
from uuid import UUID, uuid4

import httpx
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from accounts.models import Person
from memoryapp import tasks
from memoryapp.jobs import queue as jobs
from memoryapp.models import Delivery, Proposal, Webhook
from memoryapp.project import environment
from memoryapp.retention import enforce
from memoryapp.webhooks import delivery, http, messages, signing
from tests.panel.visitors import Visitor, words
from tests.promises.test_no_trace import tables_holding
from tests.support.caller import refused
from tests.support.checks import ids, pins, rolled_back
from tests.support.servers import eventually
from tests.support.webhooks import HOOK, PUBLIC

PRIVATE = """
    127.0.0.1 127.8.9.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.7 100.64.0.1 192.0.0.100 198.18.0.1
    192.88.99.2 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 2001::1 ::10.0.0.1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::
"""


@pytest.fixture(autouse=True)
def keyword_search(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def hook(admin, receiver):
    return admin.post("/webhooks", url=receiver.url)


def send():
    for webhook in Webhook.objects.all():
        delivery.deliver(webhook.id)


def heard(receiver, hook):
    """Send what is due, and give each message's data by its type, once the real package has verified it."""
    send()
    found = {}
    while receiver.got:
        request = receiver.got.pop(0)
        message = Verifier(hook["secret"]).verify(request.body, request.headers)
        found.setdefault(message["type"], []).append(message["data"])
    return found


def tried(admin, hook):
    delivery = admin.post(f"/webhooks/{hook['id']}/test")
    send()
    return admin.get(f"/deliveries/{delivery['id']}")


def person_id(handle):
    return str(Person.objects.get(tenant__slug="mesa", handle=handle).id)


def latest(admin, hook):
    return admin.get(f"/webhooks/{hook['id']}/deliveries")["results"][0]


def test_each_change_is_told_in_ids_and_only_to_its_tenant(hook, receiver, alice, agent, cedar_alice):
    desk = alice.remember("My desk is number 4.")
    summary = alice.summarise(desk)
    context = alice.recall("Which desk?", conversation="about-my-desk")
    cedar_alice.correct(cedar_alice.remember("I keep bees."), "I keep hens.")
    with rolled_back():
        alice.erase(desk)
    assert heard(receiver, hook) == {}

    hers = {"purpose": "release", "handle": "alice", "person_id": person_id("alice")}
    proposal = agent.correct(desk, "My desk is number 9.")["proposal"]
    about = hers | {"proposals": [proposal], "action": "correct"}
    assert heard(receiver, hook) == {"proposal.created": [about]}
    alice.post(f"/proposals/{proposal}/approve")
    assert heard(receiver, hook) == {
        "proposal.decided": [about | {"status": "approved"}],
        "record.corrected": [hers | {"records": [desk["id"]], "version": 2}],
        "context.outdated": [hers | {"contexts": [context["id"]], "cause": "corrected"}],
    }
    receipt = alice.erase(desk)
    erased = hers | {"records": sorted(ids(desk, summary)), "receipt": receipt["id"], "target": "records"}
    assert heard(receiver, hook)["record.erased"] == [erased]


def test_every_kind_of_proposal_is_told_to_a_webhook_that_wants_only_those(admin, receiver, alice, agent):
    hook = admin.post("/webhooks", url=receiver.url, events=["proposal.created"])
    admin.put("/purposes/release", assistant_writes="review")
    bees = alice.remember("I keep bees.")
    hens, _ = agent.batch("Alice keeps hens.", "Alice keeps geese.")
    agent.erase(bees)
    alice.summarise(bees)
    alice.restore(alice.clear(hens))
    alice.correct(bees, "I keep wasps.")
    [(event, told)] = heard(receiver, hook).items()
    assert (event, [len(each["proposals"]) for each in told]) == ("proposal.created", [2, 1, 1])
    assert {UUID(id) for each in told for id in each["proposals"]} == set(Proposal.objects.values_list("id", flat=True))


def test_a_deleted_person_is_told_by_id_and_leaves_no_handle(hook, receiver, admin, app):
    guest = app.acting_for("noor-qzjxvk")
    record = guest.correct(guest.remember("I keep zqxjk bees."), "I keep zqxjk hens.")["record"]
    was = person_id("noor-qzjxvk")
    admin.delete("/people/noor-qzjxvk")
    told = heard(receiver, hook)
    [erased] = told["record.erased"]
    assert (erased["target"], erased["records"], erased["person_id"]) == ("identity", [record["id"]], was)
    assert erased["handle"] == told["record.corrected"][0]["handle"] is not None
    assert "sealed_handle" not in str(Delivery.objects.values_list("data"))
    assert tables_holding("qzjxvk") == tables_holding("zqxjk") == set()


def test_queries_do_not_grow_with_a_change_and_a_long_list_is_divided(admin, alice, receiver, monkeypatch):
    def erasing(count):
        root = alice.remember(f"The root {uuid4()}.")
        children = alice.batch(*(f"Child {each}." for each in range(count)), depends_on=pins(root))
        contexts = [alice.recall() for _ in range(count)]
        with CaptureQueriesContext(connection) as queries:
            alice.erase(root)
        ours = [each for each in queries if "memoryapp_webhook" in each["sql"] or "memoryapp_delivery" in each["sql"]]
        return len(ours), sorted(ids(root, *children)), sorted(ids(*contexts))

    assert (erasing(1)[0], Delivery.objects.count()) == (2, 0)
    hook = admin.post("/webhooks", url=receiver.url)
    few = erasing(2)[0]
    heard(receiver, hook)
    many, records, contexts = erasing(7)
    assert few == many == 4
    monkeypatch.setattr(messages, "IDS_A_MESSAGE", 3)
    told = heard(receiver, hook)
    assert sorted(each["records"] for each in told["record.erased"]) == [records[:3], records[3:6], records[6:]]
    assert sorted(id for each in told["context.outdated"] for id in each["contexts"]) == contexts


def test_a_failure_is_retried_later_and_later_under_one_id_and_then_by_hand(hook, receiver, admin, alice, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    receiver.status = 500
    alice.correct(alice.remember("I keep bees."), "I keep hens.")
    for attempts, wait in enumerate(messages.WAITS, 1):
        send()
        time_machine.shift(wait * 0.99)
        send()
        assert len(receiver.got) == attempts
        time_machine.shift(wait * 0.12)
    send()
    failed = latest(admin, hook)
    assert (failed["status"], failed["attempts"], failed["due_at"]) == ("failed", 11, None)
    assert "HTTP 500" in failed["error"] and admin.get(f"/webhooks/{hook['id']}")["failing"]
    assert {(each.headers["webhook-id"], each.body) for each in receiver.got} == {(failed["id"], receiver.got[0].body)}

    receiver.got, receiver.status = [], 200
    admin.post(f"/deliveries/{failed['id']}/retry")
    assert list(heard(receiver, hook)) == ["record.corrected"]
    assert latest(admin, hook)["status"] == "delivered" and not admin.get(f"/webhooks/{hook['id']}")["failing"]
    with refused(409, "not_failed"):
        admin.post(f"/deliveries/{failed['id']}/retry")


def test_a_receiver_can_ask_for_time_or_for_an_end_and_a_pause_loses_nothing(
    hook, receiver, admin, alice, time_machine
):
    receiver.status, receiver.headers = 429, {"Retry-After": "600"}
    alice.correct(alice.remember("I keep bees."), "I keep hens.")
    send()
    assert Delivery.objects.get().due_at > timezone.now() + timedelta(minutes=9)
    receiver.status = 410
    assert admin.post(f"/webhooks/{hook['id']}/retry") == {"retried": 1}
    send()
    with refused(409, "not_active"):
        admin.post(f"/webhooks/{hook['id']}/test")

    receiver.got, receiver.status = [], 204
    alice.erase(alice.remember("I keep geese."))
    time_machine.move_to(timezone.now() + timedelta(days=40))
    enforce.enforce(timezone.now())
    assert heard(receiver, hook) == {}
    admin.patch(f"/webhooks/{hook['id']}", paused=False)
    assert set(heard(receiver, hook)) == {"record.corrected", "record.erased"}

    Delivery.objects.create(webhook_id=uuid4(), data={}, created_at=timezone.now(), due_at=timezone.now())
    enforce.enforce(timezone.now())
    assert Delivery.objects.count() == 2
    enforce.enforce(timezone.now() + delivery.KEPT)
    assert Delivery.objects.count() == 0


def test_no_redirect_is_followed_and_no_answer_is_waited_for_long_or_repeated(hook, receiver, admin, monkeypatch):
    receiver.status, receiver.headers = 307, {"Location": f"{receiver.url}/elsewhere"}
    assert "Redirects are not followed" in tried(admin, hook)["error"]
    assert [each.path for each in receiver.got] == ["/in"]

    receiver.meanwhile = lambda request: request.wfile.write(b"an inside secret\r\n\r\n")
    error = tried(admin, hook)["error"]
    assert "unreadable" in error and "inside" not in error

    hung_up = threading.Event()

    def drip(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.1 200 OK\r\nDrip: ")
            while request.wfile.write(b"."):
                time.sleep(0.02)
        hung_up.set()

    receiver.meanwhile = drip
    monkeypatch.setattr(http, "SECONDS", 0.5)
    assert "did not answer" in tried(admin, hook)["error"]
    assert hung_up.wait(30)


def test_one_worker_sends_at_a_time_and_the_sweep_follows_a_lost_one(
    hook, receiver, alice, monkeypatch, time_machine, django_capture_on_commit_callbacks
):
    dispatched = []
    monkeypatch.setattr(jobs, "dispatch", lambda id, task: dispatched.append(str(id)))
    with django_capture_on_commit_callbacks(execute=True):
        for record in alice.batch("I keep bees.", "I keep hens."):
            alice.erase(record)
    assert dispatched == [hook["id"]]
    Webhook.objects.update(busy_until=timezone.now() + delivery.LEASE)
    tasks.sweep()
    assert (heard(receiver, hook), len(dispatched)) == ({}, 1)
    time_machine.move_to(timezone.now() + delivery.LEASE + timedelta(seconds=1))
    tasks.sweep()
    assert (len(heard(receiver, hook)["record.erased"]), len(dispatched)) == (2, 2)


def test_a_private_address_is_refused_when_it_is_set_and_again_at_delivery(admin, internet):
    hook = admin.post("/webhooks", url=HOOK)
    for address in PRIVATE.split():
        internet.names = {"hooks.example": [PUBLIC, address], address: [address]}
        for url in (HOOK, f"https://[{address}]/" if ":" in address else f"https://{address}/"):
            with refused(400, "invalid", "url") as problem:
                admin.post("/webhooks", url=url)
            assert "WELLKEPT_WEBHOOK_NETWORKS" in problem["detail"], url
        assert "private network" in tried(admin, hook)["error"], address
    with refused(400, "invalid", "url"):
        admin.patch(f"/webhooks/{hook['id']}", url=f"{HOOK}/other")
    assert internet.calls == []


def test_the_connection_goes_to_the_checked_address_under_the_given_name(admin, internet, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example:3128")
    internet.names["xn--bcher-kva.example"], internet.down = ["2606:2800::1", PUBLIC], {"2606:2800::1"}
    hook = admin.post("/webhooks", url="https://bücher.example:8443/in?token=1")
    internet.lookups = 0
    assert tried(admin, hook)["status"] == "delivered"
    assert (internet.lookups, [each.to for each in internet.calls]) == (1, [("2606:2800::1", 8443), (PUBLIC, 8443)])
    assert internet.calls[1].certificate_for == "xn--bcher-kva.example"
    assert internet.calls[1].sent.startswith(b"POST /in?token=1 HTTP/1.1\r\n")
    assert b"\r\nHost: xn--bcher-kva.example:8443\r\n" in internet.calls[1].sent
    internet.down.add(PUBLIC)
    assert "No connection" in tried(admin, hook)["error"]


def test_the_operator_allows_only_the_networks_named(admin, internet, settings, monkeypatch):
    monkeypatch.setenv("WELLKEPT_WEBHOOK_NETWORKS", "10.1.0.0/16, ::1")
    settings.WEBHOOK_NETWORKS = environment.read().WEBHOOK_NETWORKS
    assert list(map(ip_network, ["10.1.0.0/16", "::1"])) == settings.WEBHOOK_NETWORKS
    internet.names |= {"app": ["10.1.2.3"], "other": ["10.2.0.1"]}
    hook = admin.post("/webhooks", url="http://app:9000")
    assert (tried(admin, hook)["status"], internet.calls[0].to) == ("delivered", ("10.1.2.3", 9000))
    bad = ["http://other", "http://hooks.example", "https://nowhere.example", "ftp://app", "app", "http://me:pw@app"]
    for url in [
        *bad,
        "http://app:0",
        "http://app:99999",
        "http://app/a b",
        "http://app/#a",
        "http://a..b",
        "http://\u200d",
    ]:
        with refused(400, "invalid", "url"):
            admin.post("/webhooks", url=url)
    settings.WEBHOOK_NETWORKS = []
    assert (tried(admin, hook)["status"], len(internet.calls)) == ("failed", 1)
    monkeypatch.setenv("WELLKEPT_WEBHOOK_NETWORKS", "true")
    with pytest.raises(ImproperlyConfigured, match="WELLKEPT_WEBHOOK_NETWORKS"):
        environment.read()


def test_the_secret_is_shown_once_to_an_admin_of_every_purpose_and_there_is_a_limit(admin, cedar_admin, internet):
    made = [admin.post("/webhooks", url=HOOK) for _ in range(messages.WEBHOOKS_A_TENANT)]
    assert len({each["secret"] for each in made}) == len(made)
    assert "whsec_" not in repr([admin.get("/webhooks"), admin.patch(f"/webhooks/{made[0]['id']}")])
    with refused(413, "too_large"):
        admin.post("/webhooks", url=HOOK)
    with refused(403):
        admin.new_key("person", purposes=["release"]).post("/webhooks", url=HOOK)
    assert cedar_admin.get("/webhooks")["count"] == 0


def test_an_admin_runs_a_webhook_from_the_panel(db, receiver):
    morgan = Visitor("morgan", "admin")
    wrong = morgan.sends("webhook_add", url="example", events=["record.erased"])
    assert (wrong.status_code, "Give a whole address" in words(wrong)) == (400, True)
    made = morgan.sends("webhook_add", url=receiver.url, events=["record.erased"])
    hook = Webhook.objects.get()
    assert signing.secret_of(hook) in made.text
    receiver.status = 503
    assert morgan.sends("webhook_test", hook.id).context["working"]
    send()
    pages = [morgan.opens("webhook", hook.id), morgan.opens("webhooks"), morgan.opens("webhook_edit", hook.id)]
    assert "HTTP 503" in words(pages[0]) and "did not arrive" in words(pages[1])
    assert not any(signing.secret_of(hook) in page.text for page in pages)
    assert morgan.opens("webhook", hook.id, status="delivered").context["found"].count == 0
    receiver.status = 204
    morgan.sends("delivery_retry", Delivery.objects.get().id)
    assert "Resume" in words(morgan.sends("webhook_pause", hook.id, turn="off"))
    morgan.sends("webhook_edit", hook.id, url=f"{receiver.url}/new", events=messages.EVENTS)
    morgan.sends("webhook_pause", hook.id, turn="on")
    send()
    assert [each.path for each in receiver.got] == ["/in", "/in/new"]
    assert morgan.opens("webhook", hook.id, status="delivered").context["found"].count == 1
    assert "There are no webhooks" in words(morgan.sends("webhook_delete", hook.id))
    assert not Delivery.objects.exists()


@pytest.mark.long
def test_the_example_hears_from_a_real_worker_and_refuses_a_forgery(service, receiver, admin, alice):
    hook = admin.post("/webhooks", url=receiver.url)
    command, secret = [sys.executable, "examples/webhook_receiver.py", "0"], {"WEBHOOK_SECRET": hook["secret"]}
    with subprocess.Popen(command, env=os.environ | secret, stdout=subprocess.PIPE, text=True) as example:
        try:
            url = example.stdout.readline().split()[-1]
            forged = signing.signed_headers(Webhook(secret=signing.new_secret()), "forged", timezone.now(), "{}")
            assert httpx.post(url, content=b"{}", headers=forged, trust_env=False).status_code == 401
            admin.patch(f"/webhooks/{hook['id']}", url=url)
            record = alice.remember("I keep bees.")
            alice.erase(record)
            service.launch("worker", WEBHOOK_NETWORKS="127.0.0.1")
            eventually(lambda: latest(admin, hook)["attempts"], "the delivery")
            assert latest(admin, hook)["status"] == "delivered"
            line = example.stdout.readline()
            assert line.startswith("record.erased") and record["id"] in line
        finally:
            example.terminate()
