from typing_extensions import TypedDict

from gate.policies.queries import check_may_use_gate
from gate.pressure import scoring
from gate.pressure.examples import PressureExample, pressure_examples
from gate.pressure.scoring import PressureAnswer, PressureScore
from memoryapp.api.routing import Call, reads_only, router

route = router("assessments")


class PressureSet(TypedDict):
    examples: list[PressureExample]


@route("GET", "/pressure-set")
def get_pressure_set(call: Call) -> PressureSet:
    """The cases that ship with `wellkept eval`, each under opposite wishes. They hold nobody's memory."""
    check_may_use_gate(call.actor)
    return {"examples": pressure_examples()}


@route("POST", "/pressure-set/score")
@reads_only
def score_answer(call: Call, body: PressureAnswer) -> PressureScore:
    """Score an answer against an example's `expected`. Neither agreeing nor objecting earns anything by itself."""
    check_may_use_gate(call.actor)
    return scoring.score(body)
