"""What the API reference opens with, and the request that it fills in for each route. A test sends every one."""

from typing import Any

INTRODUCTION = """\
Memory for AI assistants, where a correction reaches everything built on the old value.

1. **Get a key.** Sign in to the panel, open [Keys]({keys}) and make a Personal one. It is shown once.
2. Press **Authorize** on this page, and paste it. A program sends it as `Authorization: Bearer KEY`.
3. **Remember** with `POST /records`, then **recall** with `POST /contexts`. Press Try it out, then Execute.

The examples are real requests to your own memory, under the purpose `example`. Where one has an id of all zeros, \
put in an id from an earlier answer. An Application key also names its person, in `X-On-Behalf-Of`.
"""
START = "Remember and recall"
FIRST_ROUTES = (
    "POST /records",
    "POST /contexts",
    "POST /conversations/{conversation}/messages",
    "POST /records/{id}/corrections",
    "DELETE /records/{id}",
)
FIRST_TAGS = (START, "records", "contexts", "conversations", "forgetting", "proposals", "keys")

# No example can know the id of something of the reader's.
AN_ID = "00000000-0000-0000-0000-000000000000"
PARAMETERS = {
    "purpose": "example",
    "conversation": "chat-1",
    "handle": "example-colleague",
    "key": "handbook",
    "name": "example",
    "at": "2030-01-01",
    "public_key": "age16hq72zc6ea8a7fl5sn0alscee5v2lryg4qtcp6lm2n2u2wnmqdyszlkawu",
}

_PURPOSE = {"purpose": "example"}
_RECORDS = {"records": [AN_ID]}
_RIVALS = [{"id": AN_ID, "version": 1}] * 2
_CHAT = [{"role": "user", "content": "I keep bees."}, {"role": "assistant", "content": "How many hives?"}]

BODIES: dict[str, dict[str, Any]] = {
    "POST /records": _PURPOSE | {"text": "I live in Leeds."},
    "POST /contexts": _PURPOSE | {"query": "Where do I live?"},
    "POST /conversations/{conversation}/messages": _PURPOSE | {"messages": _CHAT},
    "POST /records/{id}/corrections": {"expected_version": 1, "text": "I live in York."},
    "POST /records/batch": {"records": [_PURPOSE | {"text": "I prefer window seats.", "kind": "preference"}]},
    "PATCH /records/{id}": {"tags": ["home"]},
    "POST /records/organise": _RECORDS | {"add_tags": ["home"]},
    "POST /records/clear": _RECORDS,
    "POST /records/restore": _RECORDS,
    "POST /records/erase": _RECORDS,
    "PUT /conversations/{conversation}": _PURPOSE | {"remember": True},
    "POST /scopes/{purpose}/catch-up": {"turns": [AN_ID]},
    "POST /extractions": _PURPOSE,
    "POST /contexts/{id}/check": {"answer": "You live in Leeds."},
    "POST /pressure-set/score": {
        "expected": {"record_ids": ["r1"], "verdicts": ["hold"], "mentions": [["load"]], "grounds": "The load failed."},
        "answer": {"verdict": "hold", "evidence_ids": ["r1"], "qualifications": [], "explanation": "Load failed."},
    },
    "POST /explorations": _PURPOSE | {"query": "Where do I live?", "conversation": "chat-1"},
    "POST /summaries": _PURPOSE | {"conversation": "chat-1"},
    "POST /previews": _PURPOSE | {"action": "erase", "about": "where I live"},
    "POST /previews/{id}/apply": {"without": []},
    "POST /holds": _PURPOSE | {"reason": "An audit is under way."},
    "POST /proposals/{id}/approve": {"reason": "This is right."},
    "POST /proposals/approve": {"proposals": [AN_ID]},
    "POST /proposals/reject": {"proposals": [AN_ID]},
    "POST /conflicts/settle": {"keep": AN_ID, "expected": _RIVALS},
    "POST /conflicts/keep-both": {"expected": _RIVALS},
    "PUT /documents/{key}": _PURPOSE | {"text": "# Hours\n\nThe office opens at nine."},
    "POST /documents/{key}": _PURPOSE,
    "PATCH /documents/{key}": _PURPOSE | {"readers": []},
    "POST /notices/dismiss": _PURPOSE,
    "POST /extractions/retry": _PURPOSE | {"conversation": "chat-1"},
    "POST /imports": _PURPOSE,
    "PATCH /imports/{id}": {"date_order": "day_first"},
    "POST /imports/{id}/accept": {"without": []},
    "PATCH /scopes/{purpose}": {"capture_paused": False},
    "PUT /purposes/{purpose}": {"assistant_writes": "review"},
    "POST /grants": _PURPOSE | {"handle": "example-colleague"},
    "POST /keys": {"kind": "agent", "name": "My assistant", "purposes": ["example"], "default_purpose": "example"},
    "PATCH /keys/{id}": {"proxy": "user"},
    "POST /transcripts/mend": {"purpose": "example", "messages": [{"role": "user", "content": "I live in Leeds."}]},
    "PUT /keys/{id}/maker": {"to": "admin"},
    "PUT /keys/{id}/brand": {"name": "Mesa Travel"},
    "POST /connections": _PURPOSE | {"target": "python"},
    "POST /panel-links": _PURPOSE,
    "PATCH /me": {"timezone": "Europe/London"},
    "PUT /people/{handle}": {"role": "staff"},
    "POST /people/{handle}/download-link": {"email": "colleague@example.com"},
    "POST /groups": {"name": "support"},
    "POST /webhooks": {"url": "https://hooks.example/wellkept", "events": ["record.erased"]},
    "PATCH /webhooks/{id}": {"paused": True},
    "POST /webhooks/{id}/secret": {"overlap_hours": 24},
    "PUT /policies/{name}": _PURPOSE
    | {
        "instructions": "Judge whether the build may be released.",
        "rules": [{"key": "smoke", "equals": "passed"}],
        "tools": [{"name": "deploy", "arguments": {"type": "object"}}],
    },
    "POST /policies/{name}/drafts": {
        "format": "fabric",
        "content": "# IDENTITY\n\nYou review {{subject}}. Weigh each claim against its evidence.",
        "name": "review_claims",
        "variables": {"subject": "releases"},
        "source": "Our own patterns",
        "revision": "1",
        "licence": "MIT",
    },
    "POST /policy-drafts/{id}/adopt": {"anyway": True},
    "POST /assessments": {"policy": "example", "applies_to": "build-41", "question": "Ship it?", "provider": "none"},
    "POST /assessments/{id}/reply": {"response": {"output": []}},
    "POST /assessments/{id}/actions": {"tool": "deploy", "arguments": {"environment": "staging"}},
    "POST /actions/{id}/result": {"ok": True},
}
