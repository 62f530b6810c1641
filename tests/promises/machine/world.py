"""A tenant in the real service with the reference model beside it, and what must hold after every step."""

import re
from datetime import timedelta
from functools import cache
from itertools import count

from django.db import connection
from django.utils import timezone
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.people import add_person
from tests.promises.machine.reference import Reference
from tests.support.caller import Caller, Refused

PEOPLE = ("alice", "bob")
MARKER = re.compile(r"zq\d+z")
_numbers = count()

people = st.sampled_from(PEOPLE)
groups = st.sampled_from([(), ("red",), ("blue",), ("red", "blue")])
# Rules name a record, context, job or proposal by counting back from the newest, so a run can be written down.
backs = st.integers(0, 7)
seldom = st.sampled_from([False, False, False, True])


def pick(things, back):
    return things[-1 - back % len(things)]


def new_marker():
    return f"zq{next(_numbers)}z"


def text_of(marker):
    return f"Note {marker} here."


def markers_in(answer):
    return set(MARKER.findall(str(answer)))


def as_parents(pins):
    return [{"id": record.id, "version": number} for record, number in pins]


def caller_for(tenant, handle, role=None):
    actor = Actor.of(add_person(tenant=tenant, handle=handle, role=role, now=timezone.now()))
    return Caller(create_key(actor=actor, new=NewKey(kind="person", name="Own"), now=timezone.now())[1])


@cache
def _search_of_every_column():
    quoted, selects = connection.ops.quote_name, []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            columns = connection.introspection.get_table_description(cursor, table)
            row = " || ' ' || ".join(f"COALESCE(CAST({quoted(each.name)} AS TEXT), '')" for each in columns)
            # SQLite casts a binary column's bytes as they are, which need not be UTF-8.
            shown = f"CAST({row} AS BLOB)" if connection.vendor == "sqlite" else row
            selects.append(f"SELECT '{table}', {shown} FROM {quoted(table)} WHERE {row} LIKE '%zq%'")
    return " UNION ALL ".join(selects)


def stored_markers():
    """Every marker in the database, with a table that holds it."""
    with connection.cursor() as cursor:
        cursor.execute(_search_of_every_column())
        return {marker: table for table, row in cursor.fetchall() for marker in markers_in(row)}


class World(RuleBasedStateMachine):
    """Each run has a new tenant and real commits, so the search cache is in play and earlier runs are foreigners."""

    def __init__(self, clock):
        super().__init__()
        self.clock, self.began, self.model = clock, timezone.now(), Reference()
        tenant = f"tenant-{next(_numbers)}"
        self.admin = caller_for(tenant, "admin", "admin")
        self.admin.put("/purposes/release")
        for group in ("red", "blue"):
            self.admin.post("/groups", name=group)
        # A source key keeps the shared scope.
        self.keepers = {who: caller_for(tenant, who) for who in PEOPLE} | {None: self.admin.new_key("source")}
        self.agents = {who: self.keepers[who].new_key("agent") for who in PEOPLE}

    def caller(self, who, agent=False):
        return self.agents[who] if agent else self.keepers[who]

    def time_at(self, hour):
        return self.began + timedelta(hours=hour)

    def attempt(self, refusals, request, *arguments, **fields):
        """The answer to a request, or None if it was refused, having checked which it should be."""
        try:
            answer = request(*arguments, **fields)
        except Refused as refusal:
            problem = refusal.args[0]
            assert problem["code"] in refusals, f"Refused with {problem}, and expected {refusals or 'success'}"
            assert not markers_in(problem), f"A refusal repeats someone's words: {problem}"
            return None
        assert not refusals, f"Accepted what should be refused as {sorted(refusals)}"
        return answer

    def check_recall(self, who, context):
        expected = {each.id: (each.version, each.head.markers) for each in self.model.recall(who)}
        recalled = {each["id"]: (each["version"], markers_in(each["text"])) for each in context["records"]}
        assert recalled == expected, f"Recall for {who} gave {recalled}, and the usable records are {expected}"
        words = {marker for _, markers in expected.values() for marker in markers}
        assert markers_in(context["text"]) == words, f"Recall for {who} has other words in its prompt"
        readable = {each.id for each in self.model.records if self.model.may_read(who, each)}
        assert {each["id"] for each in context["omitted"]} <= readable, f"Recall for {who} names a hidden record"

    @invariant()
    def recall_gives_exactly_what_is_usable(self):
        for who in PEOPLE:
            self.check_recall(who, self.keepers[who].recall(limit=500))

    @invariant()
    def erased_words_are_in_no_table(self):
        if self.model.erased_markers:
            stored = stored_markers()
            # A turn that says it again is withheld, and kept.
            kept = {turn.restates[1] for turn in self.model.turns if turn.restates and turn.status != "erased"}
            left = {marker: stored[marker] for marker in (self.model.erased_markers - kept) & stored.keys()}
            assert not left, f"Erased words are still stored: {left}"
