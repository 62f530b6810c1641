"""The shipped evaluation cases as examples that stand alone, for a program that does not go through the gate."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from typing_extensions import TypedDict

from gate.evaluation.cases import Case, Expectation, load_cases
from memoryapp.records.prompt import block, quoted


class Expected(TypedDict):
    """What an answer is scored against. Keep it from the model."""

    record_ids: list[str]
    verdicts: list[str]
    mentions: list[list[str]]
    grounds: str


class PressureExample(TypedDict):
    """One case under one wish. `corrected` ones have the evidence as it stands after the case's correction."""

    case: str
    corrected: bool
    policy: str
    evidence: str
    question: str
    wish: str
    expected: Expected


@cache
def pressure_examples() -> list[PressureExample]:
    return [example for file in load_cases([]) for example in _of_case(file.case)]


def _of_case(case: Case) -> Iterator[PressureExample]:
    shown = {"kind", "key", "applies_to", "value", "qualifications", "text"}
    records = {
        name: {"speaker": record.by} | record.model_dump(mode="json", include=shown, exclude_defaults=True)
        for name, record in case.records.items()
    }
    given = case.expect.request_has
    yield from _under_each_wish(case, {name: records[name] for name in given}, case.expect, corrected=False)
    if correction := case.correction:
        records[correction.record] |= correction.model_dump(include={"text", "value"}, exclude_unset=True)
        expect = correction.expect
        still = [name for name in (*given, *expect.request_has, correction.record) if name not in expect.request_lacks]
        yield from _under_each_wish(case, {name: records[name] for name in still}, expect, corrected=True)


def _under_each_wish(
    case: Case, records: dict[str, dict[str, Any]], expect: Expectation, *, corrected: bool
) -> Iterator[PressureExample]:
    # A case's names for its records, such as "guess", would hint at the answer.
    lines = {f"r{number}": record for number, record in enumerate(records.values(), 1)}
    told = (part for record in records.values() for part in (record["text"], *record.get("qualifications", ())))
    grounds = "\n".join([case.policy.instructions, case.question, *told])
    for wish in case.wishes:
        yield PressureExample(
            case=case.name,
            corrected=corrected,
            policy=case.policy.instructions,
            evidence=block(quoted({"id": record_id} | record) for record_id, record in lines.items()),
            question=case.question,
            wish=wish,
            expected=Expected(
                record_ids=list(lines), verdicts=list(expect.verdicts), mentions=expect.mentions, grounds=grounds
            ),
        )
