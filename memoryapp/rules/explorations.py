"""What the budget explorer takes."""

from pydantic import Field

from accounts.inputs import Input, Name, Slug
from memoryapp.rules.inputs import LongText, Positive


class NewExploration(Input):
    purpose: Slug | None = None
    query: LongText | None = None
    budget_tokens: Positive | None = None
    applies_to: Name | None = None
    conversation: Name | None = Field(None, description="Without one, only `none` and `selective` are compared.")
