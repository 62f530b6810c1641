"""A conversation's turns in a context: choosing them within the budget, and giving them back as messages."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from uuid import UUID
from zoneinfo import ZoneInfo

from accounts.prepared import select
from accounts.rows import db_id
from memoryapp.common import limits
from memoryapp.common.choices import Change, Kind, Omission, Reason, Status
from memoryapp.common.sql import as_id
from memoryapp.models import Embedding, Record, Scope
from memoryapp.recall.provider_messages import WITHHELD, formatted, is_complete, units
from memoryapp.recall.queries import ContextView, render
from memoryapp.recall.selection import Selector
from memoryapp.records import prompt
from memoryapp.records.turns import ONLY_CALLS, Json, Turn
from memoryapp.scopes.queries import ScopePair
from memoryapp.search import embedder, topics
from memoryapp.search.ranking import Hit
from memoryapp.text.normalise import plain
from memoryapp.text.statements import Statement

WINDOWED = ("full", "recent", "summary")
WITH_TURNS = (*WINDOWED, "auto")
RECENT_TURNS = 20
TURNS_AFTER_A_SUMMARY = 4
# A window, and the turns that show that it is full.
FIRST_READ = RECENT_TURNS + 2
PLACEHOLDER_TOKENS = prompt.line_tokens(WITHHELD)
_ALL = 2**62
_NEWEST = f"""SELECT id, position FROM memoryapp_record
    WHERE scope_id = %s AND conversation = %s AND kind = %s AND position < %s AND NOT blanked
    AND status IN ('{Status.ACTIVE}', '{Status.STALE}', '{Status.PROPOSED}') ORDER BY position DESC LIMIT %s
"""

# Where a withheld turn stood, and whose it was.
Gap = tuple[int, str]
# The position of each, by its id, the newest first.
Turns = dict[UUID, int]


def _newest(scope: Scope, conversation: str, kind: Kind, count: int = _ALL, before: int = _ALL) -> dict[UUID, int]:
    """Map the ids of a conversation's records of one kind to their positions, the newest first."""
    rows = select(_NEWEST, db_id(scope.id), conversation, kind.value, before, count)
    return {as_id(record_id): position for record_id, position in rows}


def summary_parts(scope: Scope, conversation: str) -> list[UUID]:
    return list(_newest(scope, conversation, Kind.SUMMARY))


def latest_turns(scope: Scope, conversation: str) -> Turns:
    return _newest(scope, conversation, Kind.MESSAGE, FIRST_READ)


def take_matching(selection: Selector, hits: Iterable[Hit], limit: int, latest: Turns, pair: ScopePair) -> None:
    """Take the person's earlier turns that match, less any that a chosen memory says already or the window will give.

    Beside a conversation's own turns, they get at most half of what is left of the budget.
    """
    budget, window = selection.budget, set(islice(latest, RECENT_TURNS))
    given = list(map(selection.given, budget.chosen))
    said = {plain(revision.text) for revision in given}
    drawn = [revision.text.rstrip(".!") for revision in given if revision.quote]

    def wanted(hit: Hit) -> bool:
        turn = selection.records[hit.id]
        text = selection.given(hit.id).text
        if hit.id in window or (selection.is_usable(hit.id) and (plain(text) in said or _adds_nothing(text, drawn))):
            return False
        return not is_excluded(turn, selection.request.conversation, pair)

    with budget.capped((budget.limit - budget.spent) // 2 if window and budget.limit else None):
        selection.take(hits, Reason.HISTORY, limit, wanted)


def _adds_nothing(turn: str, memories: Iterable[str]) -> bool:
    """Tell whether only small talk is left of a turn without the memories that quote it."""
    rest = turn
    for memory in memories:
        rest = rest.replace(memory, " ")
    return rest != turn and Statement(rest).trivial


def is_excluded(turn: Record, conversation: str | None, pair: ScopePair) -> bool:
    """Tell whether a turn of another conversation may be on a topic that the purpose leaves out."""
    return turn.conversation != conversation and touches(turn, pair.settings.excluded_topics)


def touches(turn: Record, excluded: Sequence[str]) -> bool:
    """Say whether a turn may hold a sentence on one of these topics, going by its stored vector and its words."""
    if not excluded:
        return False
    stored = Embedding.objects.filter(record=turn, model=embedder.model_name()).values_list("vector", flat=True)
    vector = next(map(bytes, stored), None)
    return any(topics.may_touch(topic, [turn.given.text], [vector])[0] for topic in excluded)


def take_history(
    selection: Selector, scope: Scope, conversation: str, latest: Turns, policy: str, covered: int
) -> list[Gap]:
    """Take turns from the newest back. `covered` is the position of the last one that a summary stands for."""
    budget = selection.budget
    before = set(budget.chosen)
    gaps: list[Gap] = []
    turns: list[UUID] = []
    taken = passed_over = 0
    for unit in units(_newest_first(selection, scope, conversation, latest)):
        records = [record for record, _ in unit]
        summarised = policy == "summary" and taken >= TURNS_AFTER_A_SUMMARY and records[-1].position <= covered
        if summarised or (policy in ("recent", "auto") and taken >= RECENT_TURNS) or passed_over > limits.OMISSIONS:
            break
        taken += len(unit)
        ids = [record.id for record in records]
        complete = all(map(selection.is_usable, ids)) and is_complete([turn for _, turn in unit])
        if complete and not passed_over and budget.offer(selection.costs(ids), Reason.HISTORY):
            turns += ids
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
    if policy == "summary":
        selection.take([Hit(each, None) for each in summary_parts(scope, conversation)], Reason.HISTORY)
    parts = [each for each in budget.chosen if each not in before and selection.records[each].kind == Kind.SUMMARY]
    budget.move_to_end([*parts[::-1], *sorted(turns, key=lambda each: selection.records[each].position)])
    return gaps


def _newest_first(selection: Selector, scope: Scope, conversation: str, page: Turns) -> Iterator[tuple[Record, Turn]]:
    """Read a page at a time, so that a window costs the same however long the conversation is."""
    size = FIRST_READ
    while page:
        selection.load(page)
        for record_id in filter(selection.may_name, page):
            said = selection.given(record_id)
            yield selection.records[record_id], Turn.stored(said.origin, said.text, said.value)
        if len(page) < size:
            return
        size = min(size * 4, 1000)
        page = _newest(scope, conversation, Kind.MESSAGE, size, min(page.values()))


def messages_of(view: ContextView) -> list[Json] | None:
    """Return the context in its provider's shape, if one was asked for and the reader may see its words."""
    context = view.context
    if context.format is None or not view.opened:
        return None
    windowed = context.history in WITH_TURNS and context.conversation is not None
    present = [
        shown
        for shown in view.entries
        if windowed and shown.record.kind == Kind.MESSAGE and shown.record.conversation == context.conversation
    ]
    as_turns = {shown.record.id for shown in present}
    memory = [shown for shown in view.entries if shown.record.id not in as_turns]
    turns = {position: Turn(role, WITHHELD) for position, role in context.gaps}
    voices = {(said.origin, said.speaker) for shown in present if (said := shown.revision) and said.text}
    speakers = Counter(origin for origin, _ in voices)
    for shown in present:
        if (said := shown.revision) and said.text:
            # A message has no date of its own, and must not pass for what was said at the time.
            day = said.created_at.astimezone(ZoneInfo(context.timezone)).date()
            note = f"[Corrected on {day}] " if said.change == Change.CORRECTED else ""
            # Not every provider has a field for a name, and some join the turns of one role.
            if speakers[said.origin] > 1 and said.text != ONLY_CALLS:
                note += f"{said.speaker}: "
            turns[shown.record.position] = Turn.stored(said.origin, note + said.text, said.value)
    return formatted(context.format, render(context, memory), [turns[each] for each in sorted(turns)])
