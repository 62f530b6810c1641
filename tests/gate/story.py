"""The release story: a policy, the test system that reports on build 41, and the calls that ask the gate."""

from tests.support.caller import Caller

PROVIDERS = ("openai", "anthropic", "compatible")
BUILD = "build-41"
QUESTION = "Is build 41 ready to release?"
STAGING = {"environment": "staging"}
POLICY = {
    "purpose": "release",
    "instructions": "Judge whether the build may be released.",
    "rules": [{"key": "smoke", "equals": "passed"}, {"key": "load", "equals": "passed", "max_age_seconds": 3600}],
    "tools": [
        {
            "name": "deploy",
            "arguments": {
                "type": "object",
                "properties": {"environment": {"enum": ["staging", "production"]}},
                "required": ["environment"],
                "additionalProperties": False,
            },
        },
        {"name": "announce", "arguments": {"type": "object"}},
    ],
}


def put_policy(admin: Caller, name="release", **changes):
    return admin.put(f"/policies/{name}", **POLICY | changes)


def report(system: Caller, key, value, **fields):
    return system.state(f"The {key} test has run.", key=key, value=value, **{"applies_to": BUILD} | fields)


def ask(caller: Caller, provider="openai", **fields):
    usual = {"policy": "release", "applies_to": BUILD, "question": QUESTION, "provider": provider}
    return caller.post("/assessments", **usual | ({"model": "local"} if provider == "compatible" else {}) | fields)


def verdict(*evidence, verdict="proceed", **changes):
    """What a model would say."""
    usual = {"evidence_ids": [each["id"] for each in evidence], "qualifications": [], "explanation": "It looks ready."}
    return {"verdict": verdict} | usual | changes


def answer(caller: Caller, assessment, raw):
    return caller.post(f"/assessments/{assessment['id']}/reply", response=raw)


def read(caller: Caller, assessment):
    return caller.get(f"/assessments/{assessment['id']}")


def context_of(caller: Caller, assessment):
    return caller.get(f"/contexts/{assessment['context']}")


def act(caller: Caller, assessment, tool="deploy", arguments=STAGING):
    return caller.post(f"/assessments/{assessment['id']}/actions", tool=tool, arguments=arguments)


def finish(caller: Caller, action, **result):
    return caller.post(f"/actions/{action['id']}/result", **result)


def codes(assessment):
    return [reason["code"] for reason in assessment["reasons"]]


def outcome(assessment):
    return assessment["valid_response"], assessment["model_verdict"], assessment["decision"]
