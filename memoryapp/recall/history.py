"""A conversation's turns in a context: choosing them within the budget, and giving them back as messages."""

from collections.abc import Iterator
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from memoryapp.common import limits
from memoryapp.common.choices import Change, Kind, Omission, Reason, Status
from memoryapp.models import Record, Scope
from memoryapp.recall.provider_messages import WITHHELD, formatted, is_complete, units
from memoryapp.recall.queries import ContextView, render
from memoryapp.recall.selection import Selector
from memoryapp.records import prompt
from memoryapp.records.turns import Json, Turn
from memoryapp.search.ranking import Hit

WINDOWED = ("full", "recent", "summary")
RECENT_TURNS = 20
TURNS_AFTER_A_SUMMARY = 4
FIRST_READ = 32
PLACEHOLDER_TOKENS = prompt.line_tokens(WITHHELD)

# Where a withheld turn stood, and whose it was.
Gap = tuple[int, str]


def _of(scope: Scope, conversation: str) -> QuerySet[Record]:
    named = (Status.ACTIVE, Status.STALE, Status.PROPOSED)
    return Record.objects.filter(scope=scope, conversation=conversation, status__in=named, blanked=False)


def summary_parts(scope: Scope, conversation: str) -> list[UUID]:
    return list(_of(scope, conversation).filter(kind=Kind.SUMMARY).order_by("-position").values_list("id", flat=True))


def take_history(selection: Selector, scope: Scope, conversation: str, policy: str, covered: int) -> list[Gap]:
    """Take turns from the newest back. `covered` is the position of the last one that a summary stands for."""
    budget = selection.budget
    before = set(budget.chosen)
    gaps: list[Gap] = []
    taken = passed_over = 0
    for unit in units(_newest_first(selection, scope, conversation)):
        records = [record for record, _ in unit]
        summarised = policy == "summary" and taken >= TURNS_AFTER_A_SUMMARY and records[-1].position <= covered
        if summarised or (policy == "recent" and taken >= RECENT_TURNS) or passed_over > limits.OMISSIONS:
            break
        taken += len(unit)
        ids = [record.id for record in records]
        complete = all(map(selection.is_usable, ids)) and is_complete([turn for _, turn in unit])
        if complete and not passed_over and budget.offer(selection.costs(ids), Reason.HISTORY):
            continue
        for record_id in ids:
            budget.omit(
                record_id, Omission.OVER_BUDGET if complete else selection.fault(record_id) or Omission.WITHHELD
            )
        if not complete and not passed_over and budget.reserve(PLACEHOLDER_TOKENS):
            gaps.append((records[0].position, "user" if unit[0][1].role == "user" else "assistant"))
        else:
            # Older turns are not taken past a hole that nothing marks.
            passed_over += len(unit)
    turns = [each for each in budget.chosen if each not in before]
    if policy == "summary":
        selection.take([Hit(each, None) for each in summary_parts(scope, conversation)], Reason.HISTORY)
    parts = [each for each in budget.chosen if each not in before and selection.records[each].kind == Kind.SUMMARY]
    budget.move_to_end([*parts[::-1], *sorted(turns, key=lambda each: selection.records[each].position)])
    return gaps


def _newest_first(selection: Selector, scope: Scope, conversation: str) -> Iterator[tuple[Record, Turn]]:
    """Read a page at a time, so that a window costs the same however long the conversation is."""
    turns = _of(scope, conversation).filter(kind=Kind.MESSAGE).order_by("-position")
    older, size = turns, FIRST_READ
    while page := list(older.values_list("id", "position")[:size]):
        selection.load(record_id for record_id, _ in page)
        for record in (selection.records[record_id] for record_id, _ in page if selection.may_name(record_id)):
            yield record, Turn.stored(record.current.origin, record.given.text, record.current.value)
        older, size = turns.filter(position__lt=page[-1][1]), min(size * 4, 1000)


def messages_of(view: ContextView) -> list[Json] | None:
    """Return the context in its provider's shape, if one was asked for and the reader may see its words."""
    context = view.context
    if context.format is None or not view.opened:
        return None
    windowed = context.history in WINDOWED
    memory = [each for each in view.entries if not (windowed and each.record.kind == Kind.MESSAGE)]
    turns = {position: Turn(role, WITHHELD) for position, role in context.gaps}
    for shown in view.entries if windowed else []:
        if shown.record.kind == Kind.MESSAGE and (said := shown.revision) and said.text:
            # A message has no date of its own, and must not pass for what was said at the time.
            day = said.created_at.astimezone(ZoneInfo(context.timezone)).date()
            note = f"[Corrected on {day}] " if said.change == Change.CORRECTED else ""
            turns[shown.record.position] = Turn.stored(said.origin, note + said.text, said.value)
    return formatted(context.format, render(context, memory), [turns[each] for each in sorted(turns)])
