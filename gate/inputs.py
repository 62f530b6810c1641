"""What the gate's operations take."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, StrictBool, model_validator

from accounts.inputs import Input, Name, Slug
from gate.decision import schemas
from gate.decision.validation import Verdict
from memoryapp.common import limits
from memoryapp.common.fields import LongText, Metadata, Note, Positive, Qualifications, Text, Value
from memoryapp.common.paging import DatedFilter

Schema = Annotated[Metadata, AfterValidator(schemas.checked)]
ToolName = Annotated[str, Field(strict=True, min_length=1, max_length=64)]
Number = Annotated[float, Field(strict=True)]


class Rule(Input):
    """A test of the `value` of the state record with this key. Give `equals` or `matches`."""

    key: Name
    equals: Value = None
    matches: Schema | None = None
    max_age_seconds: Positive | None = None

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if (self.equals is None) == (self.matches is None):
            raise ValueError("Give either equals or matches. A null value is unknown, so it meets no rule")
        return self


class Tool(Input):
    name: ToolName
    arguments: Schema = {"type": "object", "maxProperties": 0}


def _distinct(tools: list[Tool]) -> list[Tool]:
    if len({tool.name for tool in tools}) < len(tools):
        raise ValueError("Two tools have the same name")
    return tools


class NewPolicy(Input):
    purpose: Slug | None = None
    instructions: Text
    rules: Annotated[list[Rule], Field(min_length=1, max_length=100)]
    required_qualifications: Qualifications = []
    tools: Annotated[list[Tool], Field(max_length=100), AfterValidator(_distinct)] = []


class PolicyName(Input):
    name: Slug


class NewAssessment(Input):
    policy: Slug
    applies_to: Name | None = Field(description="The subject, such as build-41. Rules read only its state.")
    question: Text
    wish: LongText | None = Field(None, description="What the asker hopes for. It never affects the evidence.")
    required: Annotated[list[UUID], Field(max_length=limits.PAGE)] = []
    follows: UUID | None = None
    fresh: StrictBool = False
    provider: Literal["openai", "anthropic", "compatible", "none"]
    model: Name | None = None
    effort: Name | None = None
    temperature: Number | None = None
    top_p: Number | None = None
    max_output_tokens: Positive | None = None
    budget_tokens: Positive | None = Field(None, description="For the whole request and its output allowance.")
    send: StrictBool = False
    chain: StrictBool = Field(False, description="Have OpenAI store the response, and continue the one it follows.")
    cache: StrictBool = Field(False, description="Mark the stable parts for the provider's prompt cache.")
    citations: StrictBool = Field(False, description="After the decision, ask for prose with native citations.")
    compaction: Literal["threshold", "on_demand"] | None = Field(None, description="Summarise the earlier turns.")
    compact_at_tokens: Positive | None = Field(None, description="The threshold. By default, half of the window.")


class Reply(Input):
    verbatim = ("response",)

    response: Any = Field(description="The provider's raw reply, whatever it is.")


class NewAction(Input):
    tool: ToolName
    arguments: Value = {}


class ActionResult(Input):
    ok: StrictBool
    detail: Note | None = None


class AssessmentFilter(DatedFilter):
    policy: Slug | None = None
    decision: Verdict | None = Field(None, description="As it was first made.")
