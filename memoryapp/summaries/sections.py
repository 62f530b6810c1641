"""The sections of a summary, and the standing of its sources."""

from enum import StrEnum

from memoryapp.common.choices import Kind, Origin


class Section(StrEnum):
    FACTS = "facts"
    REQUESTS = "requests"
    QUESTIONS = "open_questions"
    STEPS = "proposed_steps"
    DECISIONS = "decisions"
    COMPLETED = "completed_actions"


HEADINGS = {
    Section.FACTS: "Supported facts:",
    Section.REQUESTS: "Requests:",
    Section.QUESTIONS: "Open questions:",
    Section.STEPS: "Proposed steps:",
    Section.DECISIONS: "Decisions:",
    Section.COMPLETED: "Completed actions:",
}


class Role(StrEnum):
    STATEMENT = "statement"
    CLAIM = "claim"
    OUTCOME = "outcome"
    UNKNOWN = "unknown"


def role_of(kind: str, origin: str, value: object) -> Role:
    if kind == Kind.STATE:
        return Role.UNKNOWN if value is None else Role.OUTCOME
    # A model's report or preference is active only on a person's quote, approval or trust.
    if kind == Kind.INFERENCE or (origin == Origin.MODEL and kind not in (Kind.REPORT, Kind.PREFERENCE)):
        return Role.CLAIM
    if kind == Kind.EPISODE or (kind == Kind.MESSAGE and origin == Origin.SOURCE):
        return Role.OUTCOME
    return Role.STATEMENT
