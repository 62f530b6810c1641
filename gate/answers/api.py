from uuid import UUID

from typing_extensions import TypedDict

from gate.answers import check
from gate.answers.check import Answer, AnswerFault
from memoryapp.api.routing import Call, reads_only, router

route = router("contexts")


class AnswerCheck(TypedDict):
    """`may_reask` says whether asking the model again could mend every fault, and is still within the limit."""

    passed: bool
    faults: list[AnswerFault]
    may_reask: bool


@route("POST", "/contexts/{id}/check")
@reads_only
def check_answer(call: Call, id: UUID, body: Answer) -> AnswerCheck:
    """Check that an answer cites only this context's records, keeps their qualifications, and is still current."""
    checked = check.check_answer(actor=call.actor, context_id=id, new=body, now=call.now)
    return {"passed": not checked.faults, "faults": checked.faults, "may_reask": checked.may_reask}
