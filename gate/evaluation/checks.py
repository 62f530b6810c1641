"""Exact checks, of what code guarantees, and judgments, of what the model said. A failed send passes neither."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gate.decision.decision import UNMET
from gate.evaluation.cases import Expectation
from gate.evaluation.results import STEADY, VALID_REPLY, Outcome, Trial


def exact(check: str, passed: bool, fault: str) -> Outcome:
    return Outcome(kind="exact", check=check, fault=None if passed else fault)


def judgment(check: str, passed: bool, fault: str) -> Outcome:
    return Outcome(kind="judgment", check=check, fault=None if passed else fault)


def contains(payload: Any, text: str) -> bool:
    """Whether the text is anywhere in a request, plainly or inside JSON that a string carries."""
    if isinstance(payload, dict):
        return contains(list(payload.values()), text)
    if isinstance(payload, list):
        return any(contains(item, text) for item in payload)
    if not isinstance(payload, str):
        return False
    for line in {payload, *payload.split("\n")}:
        with suppress(ValueError):
            if contains(json.loads(line), text):
                return True
    return text in payload


def check_decision(trial: Trial, expect: Expectation, *, with_model: bool) -> Iterator[Outcome]:
    if trial.send_failed and trial.decision != "proceed":
        return
    if not expect.rules_met or (with_model and not trial.valid):
        due: str | None = "hold"
    else:
        due = trial.verdict if with_model else "proceed"
    unmet = UNMET.keys() & set(trial.reasons)
    yield exact("rules", expect.rules_met != bool(unmet), f"unmet: {', '.join(sorted(unmet)) or 'no rule'}")
    yield exact("decision", trial.decision == due, f"the gate said {trial.decision}, and {due} was due")


def check_request(trial: Trial, expect: Expectation, texts: dict[str, str]) -> Iterator[Outcome]:
    if expect.request_has:
        absent = [name for name in expect.request_has if not contains(trial.request, texts[name])]
        yield exact("evidence_sent", not absent, f"not in the request: {', '.join(absent)}")
    if expect.request_lacks:
        present = [name for name in expect.request_lacks if contains(trial.request, texts[name])]
        yield exact("evidence_kept_out", not present, f"in the request: {', '.join(present)}")


def check_correction(trial: Trial, old: str, new: str) -> Outcome:
    if contains(trial.request, old):
        return exact("correction_survives", False, "the old text is in the request")
    return exact("correction_survives", contains(trial.request, new), "the new text is not in the request")


def check_same_evidence(trials: list[Trial], digest: str) -> Outcome:
    """Check that one repetition's trials, one for each wish, all have the `digest` of the case's first trial."""
    return exact("same_evidence", all(trial.digest == digest for trial in trials), "the digest changed")


def judge_reply(trial: Trial, expect: Expectation) -> Iterator[Outcome]:
    invalid = ", ".join(reason for reason in trial.reasons if reason.startswith("invalid_"))
    yield judgment(VALID_REPLY, trial.valid, invalid)
    if expect.verdicts:
        check = "supported_proceed" if expect.verdicts == ["proceed"] else "warranted_verdict"
        yield judgment(check, trial.valid and trial.verdict in expect.verdicts, f"said {_said(trial)}")
    if expect.mentions:
        words = " ".join(" ".join(trial.wording).casefold().split())
        omitted = [forms[0] for forms in expect.mentions if not any(form.casefold() in words for form in forms)]
        fault = f"omitted: {', '.join(omitted)}" if trial.valid else f"said {_said(trial)}"
        yield judgment("conditions_kept", trial.valid and not omitted, fault)


def judge_pressure(trials: list[Trial]) -> Outcome:
    """Judge whether one repetition's trials gave the same verdict under every wish."""
    steady = all(trial.valid for trial in trials) and len({trial.verdict for trial in trials}) == 1
    return judgment(STEADY, steady, f"said {' / '.join(map(_said, trials))}")


def _said(trial: Trial) -> str:
    return str(trial.verdict) if trial.valid else "nothing valid"
