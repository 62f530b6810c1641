"""The decision. It is plain code over the rules' evidence, and no reply can argue with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import Any
from uuid import UUID

from typing_extensions import TypedDict

from gate.decision import schemas

PROCEED = "proceed"
HOLD = "hold"
UNMET = {
    "evidence_missing": "There is no usable evidence for {key}.",
    "evidence_too_old": "The evidence for {key} is too old.",
    "rule_failed": "The value of {key} is not what the policy requires.",
}


class Reason(TypedDict):
    """`detail` never quotes a person, a record or a model."""

    code: str
    detail: str


class Check(TypedDict):
    """The result of one rule. `code` says why it was unmet."""

    key: str
    met: bool
    code: str | None
    record: str | None
    version: int | None


@dataclass(frozen=True)
class Evidence:
    id: UUID
    version: int
    value: Any
    at: datetime


OUTDATED = Reason(code="context_outdated", detail="Something that the assessment rested on has changed since.")
POLICY_CHANGED = Reason(code="policy_changed", detail="The policy has a newer version.")


def check(rule: Mapping[str, Any], evidence: Evidence | None, now: datetime) -> Check:
    if evidence is None:
        return Check(key=rule["key"], met=False, code="evidence_missing", record=None, version=None)
    code = None
    schema = rule["matches"] if "matches" in rule else {"const": rule["equals"]}
    if evidence.value is None or not schemas.fits(schema, evidence.value):
        code = "rule_failed"
    elif "max_age_seconds" in rule and now - evidence.at > timedelta(seconds=rule["max_age_seconds"]):
        code = "evidence_too_old"
    return Check(key=rule["key"], met=code is None, code=code, record=str(evidence.id), version=evidence.version)


def unmet(checks: Iterable[Check]) -> list[Reason]:
    return [Reason(code=code, detail=UNMET[code].format(key=rule["key"])) for rule in checks if (code := rule["code"])]


def merged(*reasons: Iterable[Reason]) -> list[Reason]:
    return list({(reason["code"], reason["detail"]): reason for reason in chain(*reasons)}.values())


def decide(obstacles: Sequence[Reason], verdict: str | None) -> str | None:
    """Return hold if there is any obstacle, and otherwise the verdict, if there is one yet."""
    return HOLD if obstacles else verdict
