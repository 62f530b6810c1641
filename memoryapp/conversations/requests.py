"""Obeying "don't remember this" and "forget that" in a chat.

What is to be forgotten is withheld at once, with the request itself. It is erased only when the person confirms.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q

from accounts.actor import Actor
from memoryapp.activity import log as activity
from memoryapp.changes import finding, related_turns, withholding
from memoryapp.changes.apply import apply_change
from memoryapp.changes.matches import Basis, Match
from memoryapp.changes.plan import EFFECTS, Cause, entire, plan_change
from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.conversations import privacy
from memoryapp.conversations.offers import REMOVED, Offer
from memoryapp.forgetting import descriptions, previews
from memoryapp.forgetting.previews import Listed
from memoryapp.models import Dependency, Proposal, Record, Scope, SeenMessage
from memoryapp.records.queries import by_ids
from memoryapp.records.turns import Turn
from memoryapp.scopes.discretion import discreetly
from memoryapp.scopes.guards import conversation_digest
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes
from memoryapp.search import embedder
from memoryapp.text import spans
from memoryapp.text.normalise import plain
from memoryapp.text.requests import FORGET_THAT, Request, asking_length, request_in

NOT_REMEMBERED, TO_FORGET, FORGOTTEN = "not_remembered", "forget", "forgotten"


@dataclass(frozen=True)
class Obeyed:
    """`withheld` counts the records that lost words. `proposal` asks the person to confirm erasing them."""

    offer: Offer
    action: str
    withheld: int = 0
    proposal: Proposal | None = None


def note_requests(conversation: UUID, unseen: Sequence[tuple[Offer, SeenMessage]]) -> None:
    """Mark the new turns that ask something of memory, and skip the replies to them, which repeat their subject."""
    replying = bool(unseen) and unseen[0][0].turns[-1].role != "user" and _last_request(conversation) is not None
    for offer, row in unseen:
        if (turn := offer.turns[-1]).role == "user":
            offer.request = None if offer.skipped == REMOVED else request_in(turn.text)
            replying = offer.request is not None
            row.request = offer.request and offer.request.action
        elif replying:
            row.request = NOT_REMEMBERED
        if row.request == NOT_REMEMBERED:
            offer.skipped = offer.skipped or NOT_REMEMBERED


@contextmanager
def discreetly_in_chat(actor: Actor, purpose: str | None, conversation: str, turns: Sequence[Turn]) -> Iterator[None]:
    """Bar the endpoint also where a turn makes a request, or may reply to one. A job embeds what is then stored."""
    asked = False
    if embedder.is_remote():
        scope = find_scopes(actor.tenant_id, actor.person, actor.purpose(purpose)).own
        replying = scope and _last_request(conversation_digest(scope, conversation))
        asked = bool(replying) or any(turn.role == "user" and request_in(turn.text) for turn in turns)
    with discreetly(actor, purpose, conversation), embedder.barred(asked):
        yield


def _last_request(conversation: UUID) -> str | None:
    rows = SeenMessage.objects.filter(conversation=conversation).order_by("-ordinal")
    return rows.values_list("request", flat=True).first()


def hide(offers: Sequence[Offer], now: datetime) -> None:
    """Withhold the stored requests to forget, in the transaction that stores them."""
    asking = [record for offer in offers if offer.request for record in offer.records]
    withholding.add([_asking_words(record) for record in asking], EFFECTS[Cause.REQUESTED].notice, now)


def only_asks(turn: Record) -> bool:
    """Tell whether a turn that makes a request gives no new value after it."""
    return _asking_words(turn).end == len(turn.current.text)


def _asking_words(turn: Record) -> Match:
    return Match(turn.id, turn.version, 0, asking_length(turn.current.text), None, Basis.SOURCE)


def obey(actor: Actor, scope: Scope, conversation: str, offers: Sequence[Offer], now: datetime) -> list[Obeyed]:
    """Carry out the requests, once their turns are stored. One that was cut short is finished when it is sent again."""
    obeyed = []
    for offer in offers:
        if offer.seen and offer.seen.request == TO_FORGET:
            request = request_in(offer.turns[-1].text) or FORGET_THAT
            obeyed.append(
                _forget(actor, scope, offer, offer.seen, _meant(scope, conversation, request, offer.seen), now)
            )
        elif offer.request and offer.request.whole_chat and offer.seen:
            with locked(actor, scope.purpose):
                privacy.keep_out(scope, conversation, now)
            said = _meant(scope, conversation, offer.request, offer.seen)
            obeyed.append(replace(_forget(actor, scope, offer, offer.seen, said, now), action=NOT_REMEMBERED))
        elif offer.request:
            obeyed.append(Obeyed(offer, NOT_REMEMBERED))
    return obeyed


def _meant(scope: Scope, conversation: str, request: Request, row: SeenMessage) -> Sequence[Match]:
    scope.refresh_from_db()
    if request.whole_chat:
        return entire(scope.records.filter(conversation=conversation, kind=Kind.MESSAGE), Basis.MEANING)
    return descriptions.fitting(scope, request.about) if request.about else _turn_before(row)


def _forget(
    actor: Actor, scope: Scope, offer: Offer, row: SeenMessage, found: Sequence[Match], now: datetime
) -> Obeyed:
    listed = Listed(described=True, purpose=scope.purpose)
    earlier = scope.records.exclude(status=Status.ERASED)
    if row.record:
        # What is said after the request counts.
        earlier = earlier.filter(~Q(kind=Kind.MESSAGE) | Q(position__lt=row.record.position))
    allowed = ids_of(earlier.filter(id__in=in_ids(match.record for match in found)))
    previews.list_with_replies(listed, finding.divide([match for match in found if match.record in allowed], {})[0])
    with locked(actor, scope.purpose) as pair:
        unfinished = SeenMessage.objects.filter(id=row.id, request=TO_FORGET)
        if row.request == TO_FORGET and not unfinished.update(request=FORGOTTEN):
            return Obeyed(offer, TO_FORGET)
        listed.roots |= drawn_from(listed.matches)
        records = by_ids([*listed.roots, *(match.record for match in listed.matches)])
        listed.sentences = [sentence for sentence in listed.sentences if previews.is_as_listed(sentence, records)]
        matches = [*entire(earlier.filter(id__in=in_ids(listed.roots)), Basis.MEANING), *listed.matches]
        apply_change(plan_change(Cause.REQUESTED, (), matches), scope, now)
        count = len({match.record for match in matches})
        activity.log(actor, "forgetting.requested", scope, now, count=count)
        itself = scope.records.filter(id=row.record_id, head__isnull=False) if row.record_id else []
        listed.sentences += previews.listed_sentences([_asking_words(turn) for turn in itself])
        return Obeyed(offer, TO_FORGET, count, previews.propose_listed(actor, pair, listed, now))


def _turn_before(row: SeenMessage) -> list[Match]:
    """Match the person's last turn before the request, unless that was not stored either."""
    before = SeenMessage.objects.filter(conversation=row.conversation, ordinal__lt=row.ordinal).order_by("-ordinal")
    last = before.filter(Q(record__head__origin=Origin.PERSON) | Q(request__isnull=False)).first()
    if last is None or last.request or last.record_id is None:
        return []
    between = list(before.filter(ordinal__gt=last.ordinal).values_list("record_id", flat=True))
    # One message that was not stored may be the reply to it. Past that, the person said something else since.
    if None in between[:-1]:
        return []
    turns = {last.record_id, *related_turns.Exchanges().replies_to([last.record_id])}
    return entire(Record.objects.filter(id__in=in_ids(turns)).exclude(status=Status.ERASED), Basis.SOURCE)


def drawn_from(matches: Sequence[Match]) -> dict[UUID, int]:
    """Return the memories that quote these words, with their versions. A job may have saved one a moment ago."""
    turns = by_ids(match.record for match in matches)
    edges = Dependency.objects.filter(
        parent_id__in=in_ids(turns), revision=F("record__head"), parent__kind=Kind.MESSAGE
    )
    edges = edges.exclude(record__kind__in=(Kind.MESSAGE, Kind.SUMMARY)).exclude(record__status=Status.ERASED)
    drawn = {}
    for record_id, version, turn_id, quote in edges.values_list(
        "record_id", "record__version", "parent_id", "revision__quote"
    ):
        left = spans.without(turns[turn_id].current.text, [(m.start, m.end) for m in matches if m.record == turn_id])
        if not left or (quote and plain(quote) not in plain(left) and record_id not in turns):
            drawn[record_id] = version
    return drawn
