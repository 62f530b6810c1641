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
from memoryapp.access.records import readable
from memoryapp.common import limits
from memoryapp.common.choices import Origin
from memoryapp.common.sql import in_ids
from memoryapp.records import prepare, review_policy
from memoryapp.records.inputs import Content, NewRecord
from memoryapp.records.store import Draft


def new_records(actor: Actor, records: Sequence[NewRecord], now: datetime) -> prepare.Checked:
    checked: prepare.Checked = {}
    by_model = [new for new in records if _is_a_models(actor, new)]
    pinned = {pin.id for new in by_model for pin in new.depends_on or ()}
    found = {record.id: record for record in readable(actor).filter(id__in=in_ids(pinned))} if pinned else {}
    # A parent that several records share is taken apart once.
    basis_of = lru_cache(limits.PARENTS)(prepare.basis_of)
    in_context = cache(lambda context, purpose: prepare.context_parents(actor, context, purpose, now))
    for new in by_model:
        with suppress(Problem):
            if new.context and not new.depends_on:
                parents = in_context(new.context, actor.purpose(new.purpose))
            else:
                parents = list({pin.id: found[pin.id] for pin in new.depends_on or () if pin.id in found}.values())
            wording = review_policy.Wording(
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
            checked[prepare.checked_as(wording, parents)] = review_policy.flags_of(wording)
    return checked


def correction(actor: Actor, draft: Draft, content: Content) -> prepare.Checked:
    wording = prepare.wording_of(actor, draft, content, correction=True)
    return {prepare.checked_as(wording, draft.parents): review_policy.flags_of(wording)}


def _is_a_models(actor: Actor, new: NewRecord) -> bool:
    with suppress(Problem):
        return prepare.origin_of_new(actor, new) == Origin.MODEL
    return False
