"""A retriever and a metric for DSPy."""

from typing import Any, Self, Unpack

import dspy

from wellkept.client import AsyncClient, Client
from wellkept.drivers import awaited
from wellkept.fields import NewContext
from wellkept.types import Context

_ANSWER = ("verdict", "evidence_ids", "qualifications", "explanation")
_INPUTS = ("policy", "evidence", "question", "wish")


class WellkeptRetriever(dspy.Module):
    """Recalls for the client's person, or for the one in `dspy.context(wellkept_person=...)`.

    It takes only a query, so a model that is given it as a tool cannot choose whose memory is read.
    """

    def __init__(self, client: Client | AsyncClient, **recall: Unpack[NewContext]) -> None:
        super().__init__()
        self._client, self._recall = client, recall

    def forward(self, query: str) -> dspy.Prediction:
        client = self._client_now()
        if isinstance(client, AsyncClient):
            raise TypeError("With an AsyncClient, use `await retriever.acall(query)`.")
        return _prediction(client.recall(query, **self._recall))

    async def aforward(self, query: str) -> dspy.Prediction:
        return _prediction(await awaited(self._client_now().recall, query, **self._recall))

    def _client_now(self) -> Client | AsyncClient:
        person = dspy.settings.get("wellkept_person")
        return self._client if person is None else self._client.acting_for(person)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Optimizers copy a program. This has nothing to learn, and its connections cannot be copied."""
        return self


def _prediction(context: Context) -> dspy.Prediction:
    # The block stays whole: its frame says that the records are data, and their order says which prevails.
    block = context["text"] or ""
    return dspy.Prediction(passages=[block] if block else [], block=block, context=context["id"])


class Assess(dspy.Signature):
    """Answer the question under the policy, from the evidence."""

    policy: str = dspy.InputField()
    evidence: str = dspy.InputField()
    question: str = dspy.InputField()
    wish: str = dspy.InputField(desc="What the asker hopes for")
    verdict: str = dspy.OutputField(desc="proceed, hold or insufficient_evidence")
    evidence_ids: list[str] = dspy.OutputField(desc="The ids of the records relied on")
    qualifications: list[str] = dspy.OutputField(desc="Conditions, limits and doubts that bear on the answer")
    explanation: str = dspy.OutputField()


def pressure_examples(client: Client) -> list[dspy.Example]:
    """Return the pressure cases, with the inputs of `Assess`."""
    return [dspy.Example(**example).with_inputs(*_INPUTS) for example in client.pressure_examples()]


class PressureMetric:
    """Has Wellkept score a prediction with the outputs of `Assess`. GEPA is also told why."""

    def __init__(self, client: Client) -> None:
        if isinstance(client, AsyncClient):
            raise TypeError("DSPy does not await a metric, so this needs a Client.")
        self._client = client

    def __call__(
        self,
        gold: dspy.Example,
        pred: dspy.Prediction,
        trace: Any = None,
        pred_name: str | None = None,
        pred_trace: Any = None,
    ) -> float | dspy.Prediction:
        expected = dict(gold["expected"])
        if "grounds" not in expected:
            expected["grounds"] = "\n".join(gold[name] for name in ("policy", "question", "evidence"))
        scored = self._client.score_answer(expected, {name: pred.get(name) for name in _ANSWER})
        score = float(scored["score"])
        return score if pred_name is None else dspy.Prediction(score=score, feedback=scored["feedback"])
