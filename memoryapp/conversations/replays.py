"""Keeping removed sentences out of a transcript that is sent again. What a person says anew counts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from accounts.rows import Table
from memoryapp.changes import fingerprints, withholding
from memoryapp.common.sql import id_list
from memoryapp.conversations.offers import REMOVED, Offer
from memoryapp.models import Fingerprint, Scope, Withholding
from memoryapp.records.turns import Turn
from memoryapp.text import spans
from memoryapp.text.sentences import sentence_spans

_FINGERPRINTS, _WITHHOLDINGS = Table(Fingerprint), Table(Withholding)


def screen(scope: Scope, offers: Sequence[Offer]) -> None:
    """Skip or trim the offers that replay removed words, and note the sentences in them that are withheld."""
    pieces = {turn.text: _pieces(scope, turn) for offer in offers if not offer.skipped for turn in offer.turns}
    listed, digests = id_list({digest for theirs in pieces.values() for digest in theirs.values()})
    gone = {row.digest: row.created_at for row in _FINGERPRINTS.where(f"digest IN ({listed}) AND for_good", digests)}
    held = {row.digest: row for row in _WITHHOLDINGS.where(f"digest IN ({listed}) AND NOT erased", digests)}
    removed = gone | {digest: row.created_at for digest, row in held.items() if digest}
    newest = next((offer for offer in reversed(offers) if offer.turns[-1].role == "user"), None)
    last = offers[-1].turns[-1] if offers and not offers[-1].skipped else None
    same_answer = bool(last and last.role != "user" and pieces[last.text].get((0, len(last.text))) in removed)
    replaying = anew = False
    for offer in offers if removed else ():
        theirs = (
            [] if offer.skipped else [d for turn in offer.turns for d in pieces[turn.text].values() if d in removed]
        )
        if offer.turns[-1].role == "user":
            # With no time to go by, the newest turn was typed just now, unless the turns around it show a replay.
            at = offer.message.at
            later = bool(at and all(at > removed[digest] for digest in theirs))
            anew = bool(theirs) and (later or (at is None and offer is newest and not (replaying or same_answer)))
            if anew:
                Fingerprint.objects.filter(digest__in=theirs).delete()
                Withholding.objects.filter(digest__in=theirs).update(digest=None)
        elif offer.message.at and all(offer.message.at > removed[digest] for digest in theirs):
            continue
        # An assistant introduces its calls with stock phrases, and skipping a call would strand its result.
        if theirs and not anew and (replaying or not any(turn.calls for turn in offer.turns)):
            _trim(scope, offer, gone, held)
            replaying |= offer.turns[-1].role == "user"


def _pieces(scope: Scope, turn: Turn) -> dict[spans.Span, UUID]:
    """Digest a turn as a whole, and each of its sentences."""
    found = {(0, len(turn.text)), *sentence_spans(turn.text)}
    return {
        span: fingerprints.digest(scope.id, words)
        for span in found
        if spans.is_distinct(words := turn.text[slice(*span)])
    }


def _trim(scope: Scope, offer: Offer, gone: Collection[UUID], held: Mapping[UUID | None, Withholding]) -> None:
    for index, turn in enumerate(offer.turns):
        text = spans.without(turn.text, [span for span, digest in _pieces(scope, turn).items() if digest in gone])
        offer.turns[index] = turn = replace(turn, text=text)
        offer.withheld[text] = [(span, held[digest]) for span, digest in _pieces(scope, turn).items() if digest in held]
        if not spans.without(text, [span for span, _ in offer.withheld[text]]):
            offer.skipped = REMOVED


def withhold_again(offers: Sequence[Offer], now: datetime) -> None:
    """Withhold the stored turns' sentences for the same causes as their earlier copies."""
    rows, records = [], set()
    for offer in offers:
        for record in offer.records:
            for (start, end), earlier in offer.withheld.get(record.current.text, ()):
                why = {
                    name: getattr(earlier, name)
                    for name in ("digest", "cause", "basis", "because_id", "because_version")
                }
                rows.append(Withholding(record=record, version=1, start=start, end=end, created_at=now, **why))
                records.add(record)
    if rows:
        Withholding.objects.bulk_create(rows)
        withholding.sum_up(records)
