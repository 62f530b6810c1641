"""A small, sound history for the fault run's checker, which tests then spoil."""

import copy
import math

from benchmarks.fault_checker import check
from benchmarks.fault_history import Entry, Job, Message, Operation, Place, Record, Restore, Revision, State, Version

ALICE = Place("mesa", "alice", "home")
FACT, FIXED, GUESS, SUMMARY = Version("fact", 1), Version("fact", 2), Version("guess", 1), Version("summary", 1)
ONE, TWO = Version("one", 1), Version("two", 1)


class Story:
    """A fact with a guess and a summary built on it, and a batch. Then the fact is corrected, and all is recalled."""

    def __init__(self):
        self.history, self.state = [], State()
        self.restore = None
        self.records, self.jobs = self.state.records, self.state.jobs
        self.write("write", {"old": FACT})
        self.write("derive", {"guessed": GUESS}, parents=[FACT])
        self.batch = self.write("batch", {"first": ONE, "second": TWO})
        self.asked = self.does("summarise", targets=["fact"], job="job")
        self.jobs["job"] = Job("summarise", "done", "summary", inputs=["fact"])
        self.records["summary"] = Record(ALICE, summary=True, sources=["fact"])
        self.revise(SUMMARY, ("old",), [FACT])
        self.correction = self.write("correct", {"new": FIXED}, targets=["fact"])
        self.records["fact"].audited_corrections = 1
        self.told("record.corrected", "fact", 2)
        self.records["guess"].status = "stale"
        self.revise(Version("summary", 2), ("new",), [FIXED])
        given = [Entry(FIXED, ("new",)), Entry(ONE, ("first",)), Entry(TWO, ("second",))]
        self.recall = self.does("recall_all", entries=given, omitted=["guess"])

    def does(self, kind, place=ALICE, outcome="done", **fields):
        number = len(self.history)
        ended = math.inf if outcome == "unknown" else number + 0.5
        self.history.append(Operation(number, kind, place, number, ended, outcome, **fields))
        return self.history[-1]

    def write(self, kind, texts, place=ALICE, outcome="done", **fields):
        made = list(texts.values()) if outcome == "done" else []
        operation = self.does(kind, place, outcome, marks=list(texts), made=made, **fields)
        for mark, version in texts.items():
            self.records.setdefault(version.id, Record(place, created_at=str(operation.number)))
            self.revise(version, (mark,), operation.parents)
        return operation

    def revise(self, version, marks, parents=()):
        record = self.records[version.id]
        record.version = record.head_version = version.number
        record.revisions[version.number] = Revision(marks, list(parents), len(parents))

    def erased(self, *ids):
        for each in ids:
            was = self.records[each]
            self.records[each] = Record(was.place, "erased", created_at=was.created_at, embedded=False, receipt=True)
            self.told("record.erased", each)

    def told(self, event, record, version=None):
        self.state.messages.append(Message("mesa", f"message {len(self.state.messages)}", event, (record,), version))

    def backs_up(self):
        self.restore = Restore(len(self.history) - 0.25, [], copy.deepcopy(self.state))
        return self.restore.state

    def after_the_restore(self, kind, **fields):
        number = 100 + len(self.restore.history)
        self.restore.history.append(Operation(number, kind, ALICE, number, number + 0.5, "done", **fields))

    def found(self):
        return check(self.history, self.state, self.restore)
