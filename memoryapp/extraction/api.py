from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, Listing, listing_of, router
from memoryapp.common.paging import Paging
from memoryapp.extraction import catch_up, failures
from memoryapp.extraction.catch_up import CatchUp, ModelCatchUp, Offered

route = router("conversations")


class OfferedMemory(TypedDict):
    text: str
    kind: str


class UnreadTurn(TypedDict):
    turn: UUID
    conversation: str | None
    said_at: datetime
    memories: list[OfferedMemory]


class CatchingUp(TypedDict):
    job: UUID | None


class SentToModel(TypedDict):
    turns: int
    jobs: int


class FailedTurns(TypedDict):
    """`error` is that of the latest failure."""

    turns: list[UUID]
    error: str | None


class Retried(TypedDict):
    jobs: list[UUID]


def _unread(offered: Offered) -> UnreadTurn:
    turn = offered.turn
    memories = [OfferedMemory(text=fact.text, kind=fact.kind) for fact in offered.facts]
    return {"turn": turn.id, "conversation": turn.conversation, "said_at": turn.current.said_at, "memories": memories}


@route("GET", "/scopes/{purpose}/catch-up")
def preview_catch_up(call: Call, purpose: str, query: Paging) -> Listing[UnreadTurn]:
    """The person's turns that were never read for memories, oldest first, with what each would give."""
    return listing_of(call, catch_up.preview(call.actor, purpose, query, call.now), _unread)


@route("POST", "/scopes/{purpose}/catch-up", 202)
def accept_catch_up(call: Call, purpose: str, body: CatchUp) -> CatchingUp:
    """Draw memories from the turns that the person chose, in their own words."""
    job = catch_up.accept(actor=call.actor, purpose=purpose, choice=body, now=call.now)
    return {"job": job.id if job else None}


@route("POST", "/extractions", 202)
def send_older_turns(call: Call, body: ModelCatchUp) -> SentToModel:
    """Send the tenant's turns that no language model has read to the configured one. Admins only."""
    sent = catch_up.request_model_catch_up(actor=call.actor, request=body, now=call.now)
    return {"turns": sent.turns, "jobs": sent.jobs}


@route("GET", "/extractions/failed")
def get_failed_turns(call: Call, query: failures.NamedConversation) -> FailedTurns:
    """A conversation's turns on which drawing memories failed, or on which the language model did."""
    found = failures.failures(call.actor, query)
    turns = [turn.id for failure in found for turn in failure.turns]
    return {"turns": turns, "error": found[0].job.error if found else None}


@route("POST", "/extractions/retry", 202)
def retry_failed_turns(call: Call, body: failures.NamedConversation) -> Retried:
    """Read those turns again."""
    return {"jobs": [job.id for job in failures.read_again(actor=call.actor, named=body, now=call.now)]}
