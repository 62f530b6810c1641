"""Policies, trying an assessment, and the page of a decision."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from accounts.keys import authenticate
from gate.assessments.actions import authorize, report_result
from gate.inputs import ActionResult, NewAction
from gate.models import Assessment, Policy
from memoryapp.jobs.worker import run_pending
from memoryapp.management.demo import open_demo
from memoryapp.records.inputs import NewRecord
from memoryapp.records.remember import remember
from tests.panel.visitors import POLICY, POLICY_FILE, Visitor, url, words
from tests.support.provider import reply


@pytest.fixture
def load_test(morgan):
    """The release policy, and a way to report the load test. It has passed."""
    morgan.sends("policy_add", name="release", **POLICY, **{"tools.0.name": "deploy"})
    system = authenticate(token=morgan.makes_key("source")[1], now=timezone.now())

    def report(result):
        state = {"kind": "state", "shared": True, "key": "tests.load", "value": result, "applies_to": "build-41"}
        new = NewRecord(purpose="release", text=f"The load test {result}.", **state)
        return remember(actor=system, new=new, now=timezone.now()).record

    report("passed")
    return report


def proceed(record):
    return {"verdict": "proceed", "evidence_ids": [str(record.id)], "qualifications": [], "explanation": "<b>Go.</b>"}


def test_a_policy_comes_back_to_its_form_and_only_a_change_makes_a_version(morgan):
    more = {"rules.1.key": "", "rules.2.key": "errors", "rules.2.equals": "0", "rules.2.max_age_seconds": "7200"}
    more |= {"rules.3.key": "owner", "rules.3.matches": "{}", "required_qualifications": "Staging only"}
    page = morgan.sends("policy_add", name="release", **POLICY, **more)
    assert "errors must be 0, and be no older than 2 hours owner must match {}" in words(page)
    form = morgan.opens("policy_edit", "release").context["form"]
    typed = {field.name: field.value() or "" for field in form}
    assert "Nothing had changed." in words(morgan.sends("policy_edit", "release", **typed))
    typed |= {"rules.0.key": "", "rules.0.equals": ""}
    assert "tests.load" not in words(morgan.sends("policy_edit", "release", **typed))
    earlier = words(morgan.opens("policy", "release", version=1))
    assert "tests.load must be" in earlier
    assert "Version 2 is in force" in earlier
    assert morgan.opens("policy", "release", version="x").status_code == 404
    assert "has this name already" in words(morgan.sends("policy_add", name="release", **POLICY))


def test_asking_for_another_row_keeps_what_was_typed_and_saves_nothing(morgan):
    rules = morgan.sends("policy_add", name="release", more="", **POLICY).context["form"].tables["rules"]
    assert [row[0].value() for row in rules] == ["tests.load", None]
    assert not Policy.objects.exists()


@pytest.mark.parametrize(
    ("typed", "field", "cause"),
    [
        ({"name": "Big Release"}, "name", "lower-case"),
        ({"rules.0.equals": '"passed'}, "rules.0.equals", "double quotes"),
        ({"rules.0.matches": "{}"}, "rules.0.equals", "either"),
        ({"rules.0.key": "", "rules.0.equals": ""}, "rules.0.key", "at least one rule"),
        ({"tools.0.name": "deploy", "tools.0.arguments": '{"type": 4}'}, "tools.0.arguments", "not a JSON Schema"),
    ],
)
def test_a_fault_in_a_policy_is_shown_beside_its_field(morgan, typed, field, cause):
    page = morgan.sends("policy_add", **{"name": "release"} | POLICY | typed)
    assert cause in page.context["form"].errors[field][0]
    assert not Policy.objects.exists()


def test_an_uploaded_file_is_loaded_whole_or_not_at_all(morgan):
    def upload(text):
        return words(morgan.sends("policy_load", file=SimpleUploadedFile("policies.toml", text.encode())))

    assert "Policy hotfix: instructions" in upload(f'{POLICY_FILE}[hotfix]\npurpose = "release"')
    assert not Policy.objects.exists()
    assert "Loaded release (version 1)." in upload(POLICY_FILE)


def test_a_fresh_assessment_says_what_remains(alice, load_test):
    note = alice.says("I am sure that the build is ready.")
    usual, fresh = alice.assesses(), alice.assesses(fresh="on")
    assert note.id in [each.record.id for each in usual.context["used"].entries]
    assert [each.revision.text for each in fresh.context["used"].entries] == ["The load test passed."]
    remains = "What remains is the policy’s rules and instructions, the shared evidence"
    assert [remains in words(page) for page in (alice.opens("assess"), fresh, usual)] == [True, True, False]


def test_a_pasted_reply_is_checked_once_and_cannot_outvote_a_rule(alice, load_test):
    pasted = json.dumps(reply("anthropic", proceed(load_test("failed"))))
    asked = alice.assesses(provider="anthropic")
    assert "The request to send" in words(asked)
    row = asked.context["row"]
    assert "This is not JSON" in words(alice.sends("decision", row.id, response=pasted[:-1]))
    page = words(alice.sends("decision", row.id, response=pasted))
    assert "The model said Proceed The reply is valid." in page
    assert "The gate says Hold" in page
    assert "decided already" in words(alice.sends("decision", row.id, response=pasted))


@pytest.mark.parametrize(("works", "outcome"), [(True, "The gate says Proceed"), (False, "Why No reply.")])
def test_a_sent_assessment_is_followed_to_its_end(alice, load_test, provider, works, outcome):
    provider.will_say(proceed(load_test("passed"))) if works else provider.will_send({}, status=400)
    asked = alice.assesses(provider="compatible:send", model="local")
    assert "Asking the model" in words(asked)
    address = url("decision", asked.context["row"].id)
    assert alice.client.get(address, headers={"HX-Trigger": "live"}).status_code == 204
    run_pending()
    assert outcome in words(alice.client.get(address, headers={"HX-Trigger": "live"}))


def test_a_decision_shows_what_came_of_it_and_staff_get_no_words(alice, load_test):
    row, now = (
        alice.assesses(question="Is <b>heron</b> ready?", wish="I hope heron flies.").context["row"],
        timezone.now(),
    )
    action = authorize(actor=alice.actor, assessment_id=row.id, new=NewAction(tool="deploy"), now=now)
    standing = words(alice.opens("decision", row.id))
    assert "This still stands." in standing
    assert "No result yet" in standing
    report_result(
        actor=alice.actor, action_id=action.id, result=ActionResult(ok=False, detail="A heron fell."), now=now
    )
    load_test("failed")
    page = words(alice.opens("decision", row.id))
    for said in ("Is <b>heron</b>", "no longer stands", "gate says Hold", "load test passed.", "heron fell. It failed"):
        assert said in page
    sam = Visitor("sam", "staff")
    for page in (sam.opens("decisions"), sam.opens("decision", row.id)):
        assert "A decision for alice" in words(page)
        assert not any(secret in page.text for secret in ("heron", "build-41"))
    assert Visitor("bob").opens("decisions").context["found"].count == 0
    assert "asked the gate for a decision" in words(alice.opens("activity"))


def test_staff_cannot_answer_for_someone_else(alice, load_test):
    row, sam = alice.assesses(provider="anthropic").context["row"], Visitor("sam", "staff")
    assert "Paste the reply" not in words(sam.opens("decision", row.id))
    assert sam.sends("decision", row.id, response="{}").status_code == 403


def test_the_demo_holds_the_release_and_labels_its_reply(db):
    open_demo(timezone.now())
    page = words(Visitor("alice").opens("decision", Assessment.objects.get().id))
    assert "did not come from a model" in page
    assert "The authored reply said Proceed The reply is valid." in page
    assert "The gate says Hold" in page
    assert "I hope we can proceed." in page
