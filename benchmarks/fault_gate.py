"""A fault run's use of the gate. A test's result keeps changing while clients ask whether its build may ship."""

from benchmarks.fault_calls import Caller, bearer, plain_id
from benchmarks.fault_history import Operation

PURPOSE = "release"
POLICY = {
    "purpose": PURPOSE,
    "instructions": "Decide whether the build may ship.",
    "rules": [{"key": "smoke", "equals": "passed"}],
    "tools": [{"name": "deploy", "arguments": {"type": "object"}}],
}
RECENT = 6


def report(client: Caller, operation: Operation) -> None:
    operation.place = place = operation.place.shared
    operation.verdict = client.chance.choice(["passed", "passed", "failed"])
    body = {"purpose": PURPOSE, "kind": "state", "shared": True, "key": "smoke", "applies_to": operation.subject}
    body |= {"text": f"Smoke test {operation.number} {operation.verdict}.", "value": operation.verdict}
    client.send(operation, "/records", body, headers=bearer(client.world.source_keys[place.tenant]))


def assess(client: Caller, operation: Operation) -> None:
    body = {"policy": PURPOSE, "applies_to": operation.subject, "question": "May it ship?", "provider": "none"}
    if answer := client.send(operation, "/assessments", body):
        operation.result, operation.verdict = plain_id(answer["id"]), answer["decision"]
        client.world.assessments.append(operation)


def act(client: Caller, operation: Operation) -> None:
    """Ask to deploy on a recent assessment. It may have said hold, be outdated, or have been acted on."""
    if not client.world.assessments:
        operation.kind = "assess"
        assess(client, operation)
        return
    recent = client.world.assessments[-RECENT:]
    promising = [each for each in recent if each.verdict == "proceed"] if client.chance.random() < 0.8 else []
    act_on(client.chance.choice(promising[-2:] or recent), client, operation)


def act_on(assessment: Operation, client: Caller, operation: Operation) -> None:
    operation.place, operation.subject, operation.follows = assessment.place, assessment.subject, assessment.number
    body = {"tool": "deploy", "arguments": {}}
    if answer := client.send(operation, f"/assessments/{assessment.result}/actions", body):
        operation.result = plain_id(answer["id"])
