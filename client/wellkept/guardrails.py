"""Validators for Guardrails AI. Each reports one of the checks that Wellkept makes of an answer."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from guardrails import AsyncGuard, Guard, OnFailAction
from guardrails.errors import ValidationError
from guardrails.validators import FailResult, PassResult, ValidationResult, Validator, register_validator

from wellkept.client import AsyncClient, Client
from wellkept.drivers import awaited
from wellkept.types import AnswerCheck

CONTEXT, PERSON = "wellkept_context", "wellkept_person"
_ANSWERS = "wellkept_answers"
_PLACEHOLDER = re.compile(r"\$(?=[${A-Za-z_])")


def literal(block: str | None) -> str:
    """Make a context's `text` safe in a message, which Guardrails reads as a template.

    A record's words are a JSON string there, in which the escape means the same as a dollar sign.
    """
    return _PLACEHOLDER.sub(r"\\u0024", block or "")


class _Check(Validator):
    check: ClassVar[str]
    required_metadata_keys = [CONTEXT]

    def __init__(self, client: Client | AsyncClient, on_fail: Any = None) -> None:
        # Guardrails writes a validator's keywords into prompts and traces, so the client is not among them.
        super().__init__(on_fail=on_fail, use_local=True)
        if self.on_fail_descriptor in (OnFailAction.FIX, OnFailAction.FIX_REASK):
            raise ValueError("on_fail cannot be fix or fix_reask: Wellkept does not rewrite an answer.")
        self._client = client

    def _validate(self, value: Any, metadata: dict[str, Any]) -> ValidationResult:
        client = self._client_for(metadata)
        if isinstance(client, AsyncClient):
            raise TypeError("An AsyncClient needs an AsyncGuard.")
        return self._result(client.check_answer(metadata[CONTEXT], value, earlier=self._note(value, metadata)))

    async def async_validate(self, value: Any, metadata: dict[str, Any]) -> ValidationResult:
        check_answer, earlier = self._client_for(metadata).check_answer, self._note(value, metadata)
        return self._result(await awaited(check_answer, metadata[CONTEXT], value, earlier=earlier))

    def validate_stream(self, *args: Any, **kwargs: Any) -> None:
        raise ValueError("Wellkept checks a whole answer, so it cannot be streamed.")

    def _client_for(self, metadata: Mapping[str, Any]) -> Client | AsyncClient:
        return self._client.acting_for(metadata[PERSON]) if PERSON in metadata else self._client

    def _note(self, answer: Any, metadata: dict[str, Any]) -> list[str]:
        """Keep the answer in the metadata, which lasts through a call's re-asks, and return those before it."""
        if not isinstance(answer, str):
            # A structured guard asks again about bad JSON without showing it to a validator, so a hold could be lost.
            raise TypeError("Wellkept's validators need a guard of text. Parse the JSON after it has passed.")
        context = metadata[CONTEXT]
        key = str(context["id"] if isinstance(context, Mapping) else context)
        answers, seen = metadata.setdefault(_ANSWERS, {}).setdefault(key, ([], {}))
        # The validators share one list, and the first to see an answer adds it, even if it repeats the last.
        if answers[-1:] != [answer] or seen.get(id(self)) == len(answers):
            answers.append(answer)
        seen[id(self)] = len(answers)
        return answers[:-1]

    def _result(self, checked: AnswerCheck) -> ValidationResult:
        # Whichever validator asked again, its re-ask must not have changed the verdict.
        if not any(fault["check"] in (self.check, "verdict") for fault in checked["faults"]):
            return PassResult()
        if self.on_fail_descriptor == OnFailAction.REASK and not checked["may_reask"]:
            raise ValidationError(" ".join(fault["detail"] for fault in checked["faults"]))
        details = (fault["detail"] for fault in checked["faults"] if fault["check"] in (self.check, "verdict"))
        return FailResult(error_message=literal(" ".join(details)))


@register_validator(name="wellkept/cites_context", data_type="string")
class CitesContext(_Check):
    """The answer cites only records of its context."""

    check = "citations"


@register_validator(name="wellkept/keeps_qualifications", data_type="string")
class KeepsQualifications(_Check):
    """The answer keeps the conditions, limits and doubts of the records that it uses."""

    check = "qualifications"


@register_validator(name="wellkept/context_is_current", data_type="string")
class ContextIsCurrent(_Check):
    """Nothing in the context has been corrected, cleared or erased since the recall."""

    check = "current"


def guard(client: Client | AsyncClient, on_fail: Any = OnFailAction.REASK) -> Guard:
    """Make a guard with all three validators, and Guardrails' metrics off. An AsyncClient gives an AsyncGuard."""
    made = AsyncGuard() if isinstance(client, AsyncClient) else Guard()
    made.configure(allow_metrics_collection=False)
    return made.use(*(kind(client, on_fail) for kind in (ContextIsCurrent, CitesContext, KeepsQualifications)))
