"""Fitting a whole request, and its output allowance, into a budget."""

from collections.abc import Callable
from dataclasses import dataclass

from accounts.errors import Unprocessable
from gate.assessments.requests import Payload
from memoryapp.common.choices import Reason
from memoryapp.llm import providers
from memoryapp.recall.selection import Selector
from memoryapp.records import prompt


@dataclass(frozen=True)
class Fit:
    """`room` is the budget for the evidence, or None if it all fits. `counted_by` is provider or estimate."""

    payload: Payload
    room: int | None
    tokens: int
    counted_by: str


def fit(
    model: providers.Model, limit: int, compose: Callable[[int | None], tuple[Selector, Payload]], *, may_send: bool
) -> Fit:
    """Drop optional evidence until the request fits. With `may_send` the provider may count it, so hold no lock."""
    room = None
    while True:
        selection, payload = compose(room)
        found = Fit(payload, room, *_size(model, payload, may_send))
        budget = selection.budget
        required = [choice.tokens for choice in budget.chosen.values() if choice.reason == Reason.REQUIRED]
        excess = found.tokens + model.max_output_tokens - limit
        if excess <= 0 or len(required) == len(budget.chosen):
            return within(found, model, limit)
        room = max(prompt.FRAME_TOKENS + sum(required), budget.tokens - max(excess, budget.tokens // 10))


def within(found: Fit, model: providers.Model, limit: int) -> Fit:
    if (needed := found.tokens + model.max_output_tokens) > limit:
        raise Unprocessable(
            f"The instructions, question, required evidence and output allowance need {needed} tokens, "
            f"and the budget is {limit}.",
            code="required_overflow",
            field="budget_tokens",
            needed_tokens=needed,
        )
    return found


def _size(model: providers.Model, payload: Payload, may_send: bool) -> tuple[int, str]:
    if may_send and providers.can_count(model.provider):
        try:
            return providers.count(model.provider, payload), "provider"
        except providers.SendFailed:
            pass
    return providers.estimate(payload), "estimate"
