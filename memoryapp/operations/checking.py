"""Checking a model's words before the locks are taken, since against long parents that takes seconds.

Nothing is decided or refused here. Under the locks, flags are used only for the very revisions that they were found
against, and anything else is checked afresh.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache

from accounts.actor import Actor
from accounts.errors import Problem
from memoryapp.models.base import among
from memoryapp.operations import drafting
from memoryapp.operations.store import Draft
from memoryapp.queries.access import readable
from memoryapp.rules import limits, review
from memoryapp.rules.inputs import Content, NewRecord
from memoryapp.rules.vocabulary import Origin


def new_records(actor: Actor, records: Sequence[NewRecord], now: datetime) -> drafting.Checked:
    checked: drafting.Checked = {}
    by_model = [new for new in records if _is_a_models(actor, new)]
    pinned = {pin.id for new in by_model for pin in new.depends_on or ()}
    found = {record.id: record for record in readable(actor).filter(id__in=among(pinned))} if pinned else {}
    # A parent that several records share is taken apart once.
    basis_of = lru_cache(limits.PARENTS)(drafting.basis_of)
    in_context = cache(lambda context, purpose: drafting.context_parents(actor, context, purpose, now))
    for new in by_model:
        with suppress(Problem):
            if new.context and not new.depends_on:
                parents = in_context(new.context, actor.purpose(new.purpose))
            else:
                parents = list({pin.id: found[pin.id] for pin in new.depends_on or () if pin.id in found}.values())
            wording = review.Wording(
                kind=new.kind,
                origin=Origin.MODEL,
                text=new.text,
                qualifications=new.qualifications,
                quote=new.source.quote,
                bases=[basis_of(parent) for parent in parents],
                handle=actor.person.handle if actor.person else "",
                correction=False,
                by_agent=actor.is_agent,
            )
            checked[drafting.checked_as(wording, parents)] = review.flags_of(wording)
    return checked


def correction(actor: Actor, draft: Draft, content: Content) -> drafting.Checked:
    wording = drafting.wording_of(actor, draft, content, correction=True)
    return {drafting.checked_as(wording, draft.parents): review.flags_of(wording)}


def _is_a_models(actor: Actor, new: NewRecord) -> bool:
    with suppress(Problem):
        return drafting.origin_of_new(actor, new) == Origin.MODEL
    return False
