"""Linking a turn to the memory that it repeats."""

from django.db.models import F

from memoryapp.common import limits
from memoryapp.common.choices import Kind, Status
from memoryapp.models import Record, Revision
from memoryapp.records.draft import edge
from memoryapp.records.parents import parents_now


def link_repeat(memory: Record, turn: Record) -> bool:
    """Add a turn to what a memory's present version rests on, so that a change to the memory reaches the turn.

    A memory goes with any turn that it rests on, so one that was not drawn from a chat is never linked.
    Call it under the scope's lock.
    """
    parents = parents_now(memory)
    from_a_chat = any(parent.kind == Kind.MESSAGE for parent in parents)
    if memory.status != Status.ACTIVE or not from_a_chat or turn in parents or len(parents) >= limits.PARENTS:
        return False
    link = edge(memory.current, turn.current, turn.version, turn.withheld_spans)
    link.record = memory
    link.save()
    Revision.objects.filter(id=memory.current.id).update(parent_count=F("parent_count") + 1)
    return True
