"""Whether a model's reply is valid: completion, then schema, evidence ids and required qualifications."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from gate.decision import schemas
from gate.decision.decision import PROCEED, Reason
from memoryapp.text.normalise import plain

Verdict = Literal["proceed", "hold", "insufficient_evidence"]

SCHEMA_NAME = "assessment"
STRINGS = {"type": "array", "items": {"type": "string"}}
# Both hosted providers take this as it is: every field required, and no bounds.
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "verdict": {"type": "string", "enum": list(get_args(Verdict))},
        "evidence_ids": STRINGS,
        "qualifications": STRINGS,
        "explanation": {"type": "string"},
    },
    "required": ["verdict", "evidence_ids", "qualifications", "explanation"],
    "additionalProperties": False,
}
FAULTS = {
    "refusal": "The model refused to answer.",
    "incomplete": "The reply was cut off.",
    "truncated": "The server read only part of the request, so the model may not have seen the evidence. "
    "Give the server a larger context window, or set context_window to the server's.",
    "tool_call": "The model asked for a tool instead of answering.",
    "unknown_stop": "The reply did not end in a way that is known to mean success.",
    "malformed": "This is not a reply of the provider's.",
    "foreign": "This reply does not belong to this assessment's request.",
    "schema": "The answer is not JSON with exactly the four fields required.",
    "evidence": "The answer cites a record that it was not given, or says proceed and cites none.",
    "qualifications": "The answer leaves out a qualification that the policy requires.",
}


@dataclass(frozen=True)
class Validated:
    """`answer` is there once the schema is met, even if a later step failed."""

    answer: dict[str, Any] | None
    fault: Reason | None


def validate(text: str | None, fault: str | None, record_ids: Collection[str], required: Sequence[str]) -> Validated:
    if fault or text is None:
        return _invalid(None, fault or "malformed")
    if (answer := answer_in(text)) is None:
        return _invalid(None, "schema")
    if not cites_given(answer["verdict"], answer["evidence_ids"], record_ids):
        return _invalid(answer, "evidence")
    listed = [plain(qualification) for qualification in answer["qualifications"]]
    if not all(any(plain(needed) in qualification for qualification in listed) for needed in required):
        return _invalid(answer, "qualifications")
    return Validated(answer, None)


def cites_given(verdict: str | None, cited: Collection[str], record_ids: Collection[str]) -> bool:
    """Tell whether an answer cites only records that it was given, and at least one if it says proceed."""
    return set(cited) <= set(record_ids) and (verdict != PROCEED or bool(cited))


def answer_in(text: str) -> dict[str, Any] | None:
    try:
        answer = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None
    # Anthropic does not promise the letter case of an enum's value.
    if isinstance(answer, dict) and isinstance(answer.get("verdict"), str):
        answer["verdict"] = answer["verdict"].lower()
    return answer if schemas.fits(SCHEMA, answer) else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("A field is given twice")
    return found


def _invalid(answer: dict[str, Any] | None, fault: str) -> Validated:
    return Validated(answer, Reason(code=f"invalid_{fault}", detail=FAULTS[fault]))
