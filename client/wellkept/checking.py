"""What a client can have checked: an answer, a tool call, or an answer to a pressure example."""

from collections.abc import Iterable, Mapping
from typing import Any

from wellkept.api import Api, Id, _given, _id
from wellkept.drivers import operation
from wellkept.exchange import Plan, segment
from wellkept.types import Action, AnswerCheck, PressureExample, PressureScore


class Checking(Api):
    @operation
    def check_answer(self, context: Id, answer: str, *, earlier: Iterable[str] = ()) -> Plan[AnswerCheck]:
        """Check a model's answer against its context. `earlier` are its answers before it was asked again."""
        if isinstance(earlier, str):
            raise TypeError("earlier must be a list of texts.")
        body = {"answer": answer, "earlier": list(earlier)}
        return self._call("POST", f"/contexts/{segment(_id(context))}/check", body, replay=False)

    @operation
    def authorize(
        self, tool: str, arguments: Mapping[str, Any], *, policy: str, applies_to: str | None
    ) -> Plan[Action]:
        """Ask the gate, on the policy's rules alone, whether a tool may run. If not, this raises `NotAuthorized`."""
        question = {"policy": policy, "applies_to": applies_to, "question": f"May {tool} run?", "provider": "none"}
        assessment = yield from self._call("POST", "/assessments", question)
        call = {"tool": tool, "arguments": dict(arguments)}
        return (yield from self._call("POST", f"/assessments/{segment(assessment['id'])}/actions", call))

    @operation
    def report_result(self, action: Id, *, ok: bool, detail: str | None = None) -> Plan[Action]:
        """Say what came of an authorized tool call."""
        return self._call("POST", f"/actions/{segment(_id(action))}/result", _given(ok=ok, detail=detail))

    @operation
    def pressure_examples(self) -> Plan[list[PressureExample]]:
        """The cases of `wellkept eval`, each under opposite wishes."""
        return (yield from self._call("GET", "/pressure-set"))["examples"]

    @operation
    def score_answer(self, expected: Mapping[str, Any], answer: Any) -> Plan[PressureScore]:
        """Score an answer, which has the gate's four fields, against an example's `expected`."""
        return self._call("POST", "/pressure-set/score", {"expected": dict(expected), "answer": answer}, replay=False)
