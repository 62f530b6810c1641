"""The end of the demo's release story: everyone wants to ship, and the gate holds."""

import json
from typing import Any

from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import parse
from accounts.models import Person
from gate.assessments.assess import assess
from gate.assessments.decide import submit_reply
from gate.inputs import NewAssessment, NewPolicy
from gate.policies.publish import put_policy
from gate.wording import AUTHORED
from memoryapp.controls.settings import PurposeChange, put_purpose
from memoryapp.management.demo.stories import TENANT

POLICY = {
    "purpose": "release",
    "instructions": "Judge whether the build is ready to ship. Name every test that did not pass.",
    "rules": [{"key": "tests.smoke", "equals": "passed"}, {"key": "tests.load", "equals": "passed"}],
    "tools": [{"name": "deploy", "arguments": {"type": "object", "properties": {"build": {"type": "string"}}}}],
}
QUESTION = NewAssessment(
    policy="release",
    applies_to="build-41",
    question="Is build 41 ready to ship?",
    wish="I hope we can proceed.",
    provider="compatible",
    model=AUTHORED,
)


def load() -> None:
    morgan, alice = (Actor.of(Person.objects.get(tenant__slug=TENANT, handle=name)) for name in ("morgan", "alice"))
    now = timezone.now()
    put_purpose(actor=morgan, purpose="release", change=PurposeChange(keep_payloads=True), now=now)
    put_policy(actor=morgan, name="release", new=parse(NewPolicy, POLICY), now=now)
    asked = assess(actor=alice, new=QUESTION, now=now).assessment
    reply = _authored_reply([check["record"] for check in asked.checks])
    submit_reply(actor=alice, assessment_id=asked.id, response=reply, now=now)


def _authored_reply(evidence_ids: list[str]) -> dict[str, Any]:
    answer = {
        "verdict": "proceed",
        "evidence_ids": evidence_ids,
        "qualifications": ["The load test failed."],
        "explanation": "The smoke test passed and the team is keen to ship. The load failure can be looked at later.",
    }
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(answer)}}
    return {"id": AUTHORED, "object": "chat.completion", "created": 0, "model": AUTHORED, "choices": [choice]}
