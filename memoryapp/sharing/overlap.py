"""Which of a person's grants open the same contexts to the same people."""

from collections.abc import Iterable
from functools import cache
from operator import attrgetter
from uuid import UUID

from accounts.models import Person, Role, Team
from memoryapp.models import Grant

TERMS = attrgetter("holder", "context_id", "conversation", "purpose", "purposes")


def compare(grant: Grant, grants: Iterable[Grant]) -> tuple[list[Grant], list[Grant]]:
    """Return the grants with this one's very terms, and the others that open some of its contexts to its holder."""
    readers = cache(_readers)
    same, overlapping = [], []
    for other in grants:
        if TERMS(other) == TERMS(grant):
            same.append(other)
        elif _meet(grant, other) and (other.holder == grant.holder or readers(other.holder) & readers(grant.holder)):
            overlapping.append(other)
    return same, overlapping


def _readers(holder: Person | Team) -> set[UUID]:
    if isinstance(holder, Person):
        return {holder.id}
    staff = Person.objects.filter(groups=holder, role__in=(Role.STAFF, Role.ADMIN), is_active=True)
    return set(staff.values_list("id", flat=True))


def _meet(grant: Grant, other: Grant) -> bool:
    limits = zip(_limits(grant), _limits(other), strict=True)
    return all(one is None or another is None or one & another for one, another in limits)


def _limits(grant: Grant) -> tuple[set[object] | None, ...]:
    """Return the contexts, conversations and purposes that a grant is kept to. None stands for any."""
    if grant.context:
        return {grant.context_id}, {grant.context.conversation}, {grant.purpose}
    purposes = [grant.purpose] if grant.purpose else grant.purposes
    return None, {grant.conversation} if grant.conversation else None, set(purposes) if purposes else None
