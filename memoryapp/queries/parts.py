"""The parts of a conversation's summary, and the turns that they do not hold."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memoryapp.models import Dependency, Recipe, Record, Scope
from memoryapp.rules.vocabulary import Kind, Status


def summaries_of(scope: Scope, conversation: str) -> QuerySet[Record]:
    return Record.objects.filter(scope=scope, conversation=conversation, kind=Kind.SUMMARY)


def standing_parts(scope: Scope, conversation: str, *, turned_down: bool = False) -> QuerySet[Record]:
    """Those that are in use, or can still come to be. `turned_down` adds the rejected and the cleared."""
    changed = Dependency.objects.filter(revision=OuterRef("head")).exclude(
        parent__head=F("parent_revision"), parent__status=Status.ACTIVE, parent__withheld=False
    )
    stands = (
        Q(status=Status.ACTIVE)
        | Q(status=Status.STALE, recipe__isnull=False)
        | Q(~Exists(changed), status=Status.PROPOSED)
    )
    if turned_down:
        stands |= Q(status__in=(Status.REJECTED, Status.CLEARED))
    return summaries_of(scope, conversation).filter(stands)


def outside(records: QuerySet[Record], parts: QuerySet[Record]) -> QuerySet[Record]:
    """The records that none of the parts rests on, or will when it is rebuilt."""
    held = Dependency.objects.filter(parent=OuterRef("id"), revision=F("record__head"))
    wanted = Recipe.sources.through.objects.filter(record=OuterRef("id"))
    return records.filter(
        ~Exists(held.filter(Exists(parts.filter(id=OuterRef("record_id"))))),
        ~Exists(wanted.filter(Exists(parts.filter(id=OuterRef("recipe_id"))))),
    )


def live_turns(scope: Scope, conversation: str) -> QuerySet[Record]:
    turns = Record.objects.filter(scope=scope, conversation=conversation, kind=Kind.MESSAGE)
    return turns.filter(status=Status.ACTIVE, withheld=False, blanked=False).order_by("position")
