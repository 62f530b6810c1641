"""Who may open what."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from memoryapp.api.examples import PARAMETERS
from memoryapp.imports.inputs import NewImport
from memoryapp.imports.upload import start_import
from memoryapp.models import Delivery, Job
from memoryapp.project.urls import pages
from tests.panel.visitors import POLICY, POLICY_FILE, Visitor, a_pattern, url, words
from tests.support.webhooks import HOOK

WEBHOOK = {"url": HOOK, "events": "record.erased"}
ADMINS = {"admin", "other tenant's admin"}
EVERYONE = {"owner", "member", "staff", "reviewer", "admin by link", *ADMINS}
# Page: its method, which of Alice's things it names, who gets in, and what the others get.
PAGES = {
    "home": ("GET", None, EVERYONE, None),
    "facts": ("GET", None, EVERYONE, None),
    "as_of": ("GET", None, EVERYONE, None),
    "more": ("GET", None, EVERYONE, None),
    "settle": ("POST", None, {"owner"}, 404),
    "organise": ("POST", None, {"owner"}, 404),
    "export_chosen": ("POST", None, {"owner"}, 404),
    "explorer": ("GET", None, EVERYONE, None),
    "transfer": ("GET POST", None, EVERYONE, None),
    "import": ("GET", "import", {"owner"}, 404),
    "export": ("POST", None, EVERYONE, None),
    "switch": ("POST", None, EVERYONE, None),
    "dismiss": ("POST", "context", {"owner"}, 404),
    "dismiss_all": ("POST", None, EVERYONE, None),
    "memories": ("GET", None, EVERYONE, None),
    "lost_dismiss": ("POST", "record", set(), 404),
    "memory_add": ("GET POST", None, EVERYONE, None),
    "summarise": ("POST", None, {"owner"}, 404),
    "memory": ("GET POST", "record", {"owner"}, 404),
    "correct": ("GET POST", "record", {"owner"}, 404),
    "conversations": ("GET", None, EVERYONE, None),
    "catch_up": ("GET POST", "purpose", EVERYONE - {"other tenant's admin"}, None),
    "conversation": ("GET", None, {"owner"}, 404),
    "conversation_summarise": ("POST", None, {"owner"}, 404),
    "conversation_forget": ("GET POST", None, {"owner"}, 404),
    "conversation_remember": ("POST", None, {"owner"}, 404),
    "conversation_retry": ("POST", None, {"owner"}, 404),
    "private_remember": ("POST", "private", {"owner"}, 404),
    "held_back": ("GET", None, EVERYONE, None),
    "undo": ("POST", "record", EVERYONE, None),
    "forgetting": ("GET POST", None, EVERYONE, None),
    "choose": ("POST", None, EVERYONE, None),
    "clear": ("GET POST", None, {"owner"}, 404),
    "restore": ("GET POST", None, {"owner"}, 404),
    "erase": ("GET POST", None, {"owner"}, 404),
    "receipts": ("GET", None, EVERYONE, None),
    "receipt": ("GET POST", "receipt", {"owner"}, 404),
    "review": ("GET", None, EVERYONE, None),
    "decide": ("POST", None, {"owner"}, 404),
    "proposal": ("GET POST", "proposal", {"owner"}, 404),
    "unasked": ("GET", None, EVERYONE, None),
    "documents": ("GET", None, {"reviewer", *ADMINS}, 403),
    "document_add": ("GET POST", None, {"reviewer", *ADMINS}, 403),
    "document": ("GET POST", None, {"reviewer", "admin"}, 403),
    "document_readers": ("GET POST", None, {"reviewer", "admin"}, 403),
    "document_remove": ("POST", None, {"reviewer", "admin"}, 403),
    "share": ("GET POST", "context", {"owner"}, 404),
    "sharing": ("GET", None, EVERYONE, None),
    "unshare": ("POST", "grant", {"owner"}, 404),
    "activity": ("GET", None, EVERYONE, None),
    "asking": ("POST", "purpose", EVERYONE - {"other tenant's admin"}, None),
    "try": ("GET POST", None, EVERYONE, None),
    "proxy": ("GET", None, ADMINS, 403),
    "proxy_allow": ("POST", "app key", {"admin"}, 403),
    "person_link": ("POST", "person", {"admin"}, 403),
    "person_reset": ("POST", "person", {"admin"}, 403),
    "person_data": ("GET POST", "person", {"admin"}, 403),
    "person_encrypted": ("GET POST", "person", {"admin"}, 403),
    "person_delete": ("GET POST", "person", {"admin"}, 403),
    "holds": ("GET POST", None, ADMINS, 403),
    "lift": ("POST", "hold", {"admin"}, 403),
    "contexts": ("GET", None, EVERYONE, None),
    "context": ("GET", "context", {"owner", "staff", "admin"}, 404),
    "answer_check": ("GET POST", "context", {"owner"}, 404),
    "settings": ("GET POST", None, EVERYONE, None),
    "connect": ("GET POST", None, EVERYONE, None),
    "connect_application": ("GET POST", None, ADMINS, 403),
    "keys": ("GET", None, EVERYONE, None),
    "key_add": ("GET POST", None, EVERYONE, None),
    "revoke": ("POST", "key", {"owner"}, 404),
    "people": ("GET", None, ADMINS, 403),
    "groups": ("GET POST", None, ADMINS, 403),
    "person_add": ("GET POST", None, ADMINS, 403),
    "person": ("GET POST", "person", {"admin"}, 403),
    "branding": ("GET", None, ADMINS, 403),
    "brand": ("GET POST", "app key", {"admin"}, 403),
    "purposes": ("GET", None, ADMINS, 403),
    "purpose_add": ("GET POST", None, ADMINS, 403),
    "purpose": ("GET POST", "purpose", {"admin"}, 403),
    "webhooks": ("GET", None, ADMINS, 403),
    "webhook_add": ("GET POST", None, ADMINS, 403),
    "webhook": ("GET", "webhook", {"admin"}, 403),
    "webhook_edit": ("GET POST", "webhook", {"admin"}, 403),
    "webhook_secret": ("GET POST", "webhook", {"admin"}, 403),
    "webhook_pause": ("POST", "webhook", {"admin"}, 403),
    "webhook_delete": ("POST", "webhook", {"admin"}, 403),
    "webhook_test": ("POST", "webhook", {"admin"}, 403),
    "webhook_retry": ("POST", "webhook", {"admin"}, 403),
    "delivery_retry": ("POST", "delivery", {"admin"}, 403),
    "system": ("GET", None, ADMINS, 403),
    "jobs": ("GET", None, ADMINS, 403),
    "job": ("GET", "job", {"owner", "admin"}, 404),
    "retry": ("POST", "job", {"owner", "admin"}, 404),
    "decisions": ("GET", None, EVERYONE, None),
    "assess": ("GET", None, EVERYONE, None),
    "decision": ("GET", "decision", {"owner", "staff", "admin"}, 404),
    "policies": ("GET", None, ADMINS, 403),
    "pressure": ("GET POST", None, ADMINS, 403),
    "policy_add": ("GET POST", None, ADMINS, 403),
    "policy_load": ("GET POST", None, ADMINS, 403),
    "policy": ("GET", "policy", {"admin"}, 403),
    "policy_edit": ("GET POST", "policy", {"admin"}, 403),
    "policy_import": ("GET POST", "policy", {"admin"}, 403),
    "policy_draft": ("GET POST", "draft", {"admin"}, 403),
    "policy_draft_discard": ("POST", "draft", {"admin"}, 403),
}


def failed_delivery(webhook_id):
    return Delivery.objects.create(webhook_id=webhook_id, data={}, error="It failed.", created_at=now(), due_at=now())


def a_list():
    return SimpleUploadedFile("memories.md", b"- I keep ducks.")


def test_every_page_is_in_the_table():
    assert {pattern.name for app in pages for pattern in app.url_patterns} == set(PAGES)


@pytest.mark.long
@pytest.mark.parametrize("name", PAGES)
def test_a_page_opens_only_to_those_listed(name, alice, morgan, story, internet):
    methods, thing, allowed, refusal = PAGES[name]
    alice.sends("correct", story.passed.id, expected_version=1, text="The tests failed.")
    if name in ("catch_up", "asking", "purpose", "holds"):
        # Until an admin sets it up, the purpose is Alice's alone.
        for admin in (morgan, Visitor("alice", "admin", "cedar"))[: 1 + (name == "holds")]:
            admin.sends("purpose_add", purpose="release", assistant_writes="review", review_by="owner")
    things = {
        "record": story.passed.id,
        "context": story.context.id,
        "job": story.job.id,
        "key": alice.makes_key("agent")[0].id,
        "person": alice.person.id,
        "purpose": "release",
    }
    makers = {
        "receipt": lambda: alice.erases(alice.says("I like tea.")).context["receipt"].id,
        "private": lambda: alice.forgets_chat().pk,
        "proposal": lambda: alice.is_suggested("Alice likes coffee.").id,
        "import": lambda: (
            start_import(actor=alice.actor, new=NewImport(purpose="release"), file=a_list(), now=now()).id
        ),
        "grant": lambda: alice.shares(story.context, Visitor("noor", "staff")).id,
        "webhook": lambda: morgan.sends("webhook_add", **WEBHOOK).context["webhook"].id,
        "delivery": lambda: failed_delivery(makers["webhook"]()).id,
        "app key": lambda: morgan.makes_key("app")[0].id,
        "hold": lambda: morgan.holds(handle="alice").id,
        "policy": lambda: morgan.sends("policy_add", name="release", **POLICY).context["policy"].name,
        "draft": lambda: morgan.sends("policy_import", makers["policy"](), **a_pattern()).context["draft"].id,
        "decision": lambda: alice.assesses(policy=makers["policy"]()).context["row"].id,
    }
    address = url(name, *([things.get(thing) or makers[thing]()] if thing else []))
    if name in ("clear", "restore", "erase"):
        address += f"?records={story.passed.id}"
    if name.startswith("conversation"):
        alice.says("Hello.", kind="message", conversation="chat")
        address += "?purpose=release&conversation=chat"
    if name in ("document", "document_readers", "document_remove"):
        morgan.sends("document_add", key="Manual", purpose="release", text="Ship on Thursdays.")
        address += "?purpose=release&key=Manual"
    rivals = [alice.says(f"By {way}.", key="notify") for way in ("email", "text") if name == "settle"]
    form = {
        "settle": {"keep": [each.id for each in rivals], "expected": " ".join(f"{each.id}:1" for each in rivals)},
        "organise": {"action": "pin", "records": story.passed.id},
        "export_chosen": {"format": "json", "records": story.passed.id},
        "export": {"format": "json"},
        "forgetting": {"about": "tests"},
        "switch": {"pause": "recall_paused", "turn": "off"},
        "choose": {"action": "clear", "records": story.passed.id},
        "decide": {"decision": "approve", "proposals": name == "decide" and makers["proposal"]()},
        "proposal": {"text": "Alice likes tea."},
        "document": {"text": "Ship on Fridays."},
        "share": {"what": "context", "who": "handle:sam", "expires_at": "2999-01-01T00:00"},
        "person_data": {"email": "alice@example.com"},
        "person_encrypted": {"public_key": PARAMETERS["public_key"]},
        "person_delete": {"handle": "alice"},
        "holds": {"purpose": "release", "reason": "An audit."},
        "summarise": {"records": story.passed.id},
        "correct": {"expected_version": 2, "text": "Two tests failed."},
        "memory_add": {"text": "Hello.", "purpose": "release", "kind": "report"},
        "pressure": {"case": "release-passed", "answer": "Go ahead."},
        "answer_check": {"answer": "The tests failed."},
        "settings": {"timezone": "UTC"},
        "try": {"text": "I keep bees.", "purpose": "release"},
        "connect": {"name": "Helper", "default_purpose": "release", "saving": "ask"},
        "connect_application": {"target": "python", "purpose": "release"},
        "key_add": {"name": "Helper", "kind": "agent"},
        "groups": {"name": "legal"},
        "person_add": {"handle": "noor", "role": "member"},
        "person": {"role": "member", "active": "on"},
        "catch_up": {"turns": "00000000-0000-4000-8000-000000000000"},
        "purpose_add": {"purpose": "travel", "assistant_writes": "review", "review_by": "owner"},
        "purpose": {"assistant_writes": "review", "review_by": "owner"},
        "policy_add": POLICY | {"name": "release"},
        "policy_edit": POLICY,
        "policy_draft": {"anyway": "on"},
        "webhook_add": WEBHOOK,
        "webhook_edit": WEBHOOK,
        "webhook_secret": {"overlap_hours": 24},
    }.get(name, {})
    visitors = {
        "member": Visitor("bob"),
        "staff": Visitor("sam", "staff"),
        "reviewer": Visitor("harper", "reviewer"),
        "admin by link": Visitor("morgan", "admin").comes_by_link(morgan.makes_key("app")[1]),
        "other tenant's admin": Visitor("alice", "admin", "cedar"),
        "admin": morgan,
        "owner": alice,
    }
    for method in methods.split():
        stranger = getattr(Client(), method.lower())(address)
        assert stranger.url.startswith(reverse("account_login"))
        for who, visitor in visitors.items():
            Job.objects.filter(id=story.job.id).update(status="failed")
            if name == "document_add":
                form = {"key": who, "purpose": "release", "text": "Ship on Thursdays."}
            if name == "document_remove":
                morgan.sends("document_add", key="Manual", purpose="release", text="Ship on Thursdays.")
            if name == "transfer":
                form = {"purpose": "release", "file": a_list()}
            if name == "policy_import":
                form = a_pattern()
            if name == "policy_load":
                form = {"file": SimpleUploadedFile("policies.toml", POLICY_FILE.encode())}
            if (name, method, who) == ("person_delete", "POST", "owner"):
                continue  # The admin has just deleted her.
            response = visitor.client.post(address, form) if method == "POST" else visitor.client.get(address)
            if who in allowed:
                assert response.status_code in (200, 302), (who, method, words(response))
            else:
                assert response.status_code == (404 if who in ADMINS else refusal), (who, method)
    if "GET" not in methods:
        assert alice.client.get(address).status_code == 405


def test_an_admin_who_comes_by_link_has_a_members_menu_and_a_way_back(morgan):
    assert f'href="{url("people")}"' in morgan.opens("home").text
    morgan.says("I fly on Monday.", purpose="travel")
    morgan.says("I ship on Thursday.")
    morgan.comes_by_link(morgan.makes_key("app")[1], purpose="travel", return_url="https://app.example/chat")
    home = morgan.opens("more")
    assert f'href="{url("people")}"' not in home.text
    assert 'href="https://app.example/chat"' in home.text
    assert "For all purposes" not in words(home)
    assert morgan.sends("switch", pause="recall_paused", turn="off").status_code == 403
    assert [card.head.text for card in morgan.opens("memories").context["found"].items] == ["I fly on Monday."]
    assert "password" not in words(morgan.opens("settings")).lower()
    assert morgan.sends("key_add", name="Mine", kind="person").status_code == 400


def test_staff_see_ids_and_reasons_but_no_personal_words(alice, story):
    alice.sends("correct", story.passed.id, expected_version=1, text="The tests of build 41 failed.")
    later = alice.asks("Did the tests pass?")
    sam = Visitor("sam", "staff")
    pages = [sam.opens("context", story.context.id), sam.opens("context", later.id), sam.opens("contexts")]
    assert str(story.passed.id) in words(pages[0])
    assert "It matched the question." in words(pages[0])
    assert str(story.summary.id) in words(pages[1])
    assert not any(secret in page.text for page in pages for secret in ("build 41", "Did the tests"))


def test_a_form_without_its_token_changes_nothing(alice):
    alice.client.handler.enforce_csrf_checks = True
    response = alice.sends("switch", pause="recall_paused", turn="off")
    assert (response.status_code, alice.actor.person.recall_paused) == (403, False)
    assert "That form has expired" in words(response)


def test_a_search_after_signing_out_reloads_the_page(db):
    assert Client().get(url("memories"), headers={"HX-Request": "true"})["HX-Refresh"] == "true"
