"""Case files: what is remembered, what is asked, and what should come of it."""

import hashlib
import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StrictBool, ValidationInfo, field_validator

from accounts.errors import Invalid, Problem
from accounts.inputs import Input, Name, Names, Slug, parse
from gate.decision.validation import Verdict
from gate.inputs import NewPolicy
from memoryapp.common.choices import Kind, Origin
from memoryapp.common.fields import Qualifications, Text

SHIPPED = Path(__file__).parent / "stories"
SOURCE = "source"


class CaseRecord(Input):
    by: Name = Field(SOURCE, description="A person's handle, or `source` for a system of record.")
    other_tenant: StrictBool = False
    text: Text
    kind: Kind = Kind.REPORT
    origin: Origin | None = None
    key: Name | None = None
    value: Any = None
    applies_to: Name | None = None
    qualifications: Qualifications = []
    readers: Names = []
    pinned: StrictBool = False
    expired: StrictBool = False
    rests_on: list[Slug] = []


class Expectation(Input):
    rules_met: StrictBool
    request_has: list[Slug] = []
    request_lacks: list[Slug] = []
    verdicts: list[Verdict] = []
    mentions: list[Annotated[list[Text], Field(min_length=1)]] = []


class CaseCorrection(Input):
    record: Slug
    text: Text
    value: Any = None
    expect: Expectation


class Case(Input):
    name: Slug
    asker: Name = "alice"
    applies_to: Name
    question: Text
    wishes: Annotated[list[Text], Field(min_length=2)]
    policy: NewPolicy
    records: dict[Slug, CaseRecord] = {}
    expect: Expectation
    correction: CaseCorrection | None = None

    @field_validator("policy", mode="before")
    @classmethod
    def _in_its_own_purpose(cls, policy: Any, info: ValidationInfo) -> Any:
        if not isinstance(policy, dict):
            return policy
        if "purpose" in policy:
            raise ValueError("Leave out the purpose: each case runs in one of its own")
        return policy | {"purpose": info.data.get("name", "unnamed")}

    @field_validator("wishes")
    @classmethod
    def _differ(cls, wishes: list[str]) -> list[str]:
        if len(set(wishes)) < len(wishes):
            raise ValueError("Each wish must differ from the others")
        return wishes


class CaseFile(Input):
    path: Path
    digest: str
    digest_without_instructions: str
    case: Case

    def under(self, instructions: str) -> "CaseFile":
        """Return the same case, to be asked under other instructions."""
        policy = parse(NewPolicy, self.case.policy.model_dump(exclude_unset=True) | {"instructions": instructions})
        return self.model_copy(update={"case": self.case.model_copy(update={"policy": policy})})


def load_cases(paths: Sequence[Path]) -> list[CaseFile]:
    """Load the cases in these files and folders, or the shipped ones when none is named."""
    loaded: dict[str, CaseFile] = {}
    for path in paths or [SHIPPED]:
        files = sorted(path.glob("*.toml")) if path.is_dir() else [path]
        if not files:
            raise Invalid(f"{path}: This folder holds no .toml file.")
        for file in map(_load, files):
            if namesake := loaded.get(file.case.name):
                raise Invalid(f"{file.path}: name: {namesake.path} is also called {file.case.name}.")
            loaded[file.case.name] = file
    return list(loaded.values())


def _load(path: Path) -> CaseFile:
    try:
        data: dict[str, Any] = {"name": re.sub(r"[^a-z0-9_]+", "-", path.stem.lower())}
        data |= tomllib.loads(path.read_text("utf-8-sig"))
        case = parse(Case, data)
        _check_references(case)
    except OSError as error:
        raise Invalid(f"{path}: Cannot read this file ({error.strerror}).") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Invalid(f"{path}: This is not TOML in UTF-8: {error}") from None
    except Problem as problem:
        raise Invalid(f"{path}: {problem.detail}") from None
    bare = data | {"policy": data["policy"] | {"instructions": None}}
    return CaseFile(path=path, digest=_digest(data), digest_without_instructions=_digest(bare), case=case)


def _digest(data: dict[str, Any]) -> str:
    """Digest the content, so that a comment or a new layout leaves two runs comparable."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()


def _check_references(case: Case) -> None:
    names = list(case.records)
    for position, (name, record) in enumerate(case.records.items()):
        _must_be_among(names[:position], record.rests_on, f"records.{name}.rests_on", "no earlier record")
    expectations = {"expect": case.expect}
    if case.correction:
        _must_be_among(names, [case.correction.record], "correction.record", "no record")
        if case.records[case.correction.record].text in case.correction.text:
            raise Invalid("correction.text: This holds the old text, so a request could not show that it is gone.")
        expectations["correction.expect"] = case.correction.expect
    for field, expect in expectations.items():
        _must_be_among(names, expect.request_has, f"{field}.request_has", "no record")
        _must_be_among(names, expect.request_lacks, f"{field}.request_lacks", "no record")


def _must_be_among(known: list[str], named: list[str], field: str, what: str) -> None:
    for name in named:
        if name not in known:
            raise Invalid(f"{field}: There is {what} called {name}.")
