"""Rules that write, derive, correct and read, and that change who may read what, and when."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.promises.machine.reference import Record, Version
from tests.promises.machine.world import (
    PEOPLE,
    World,
    as_parents,
    backs,
    groups,
    markers_in,
    new_marker,
    people,
    pick,
    seldom,
    text_of,
)

# Hours from now at which a record starts and stops holding.
dates = st.sampled_from([(None, None), (None, None), (None, None), (None, 2), (1, None), (1, 4)])
several = st.lists(backs, min_size=1, max_size=3)
keepers = st.sampled_from([*PEOPLE, None])


class Writing(World):
    def pins(self, who, picks, careless=False):
        """Some usable records. A careless caller takes anyone's, in any state, and at their first version."""
        records = [each for each in self.model.records if careless or self.model.is_usable(who, each)]
        chosen = dict.fromkeys(pick(records, back) for back in picks if records)
        return tuple((record, 1 if careless else record.version) for record in chosen)

    def target(self, back, intruder=False):
        """A record and who acts on it: its keeper, or the person who has no business with it."""
        standing = [each for each in self.model.records if each.status != "erased"]
        record = pick(self.model.records if intruder or not standing else standing, back)
        others = [who for who in PEOPLE if who != record.owner]
        return record, others[0] if intruder and record.owner else record.owner

    def store(self, who, version, refusals, *, agent=False, waits=False, **fields):
        fields |= {} if who else {"kind": "reference", "shared": True}
        answer = self.attempt(refusals, self.caller(who, agent).remember, text_of(version.marker), **fields)
        if answer:
            status = "proposed" if agent or waits else "active"
            assert answer["status"] == status, f"A write is {answer['status']}, and should be {status}"
            readers = frozenset(fields.get("readers", ()))
            record = self.model.write(Record(answer["id"], who, [version], status, readers))
            if status == "proposed":
                self.model.propose(answer["proposal"], "create", record)

    def store_dated(self, who, dates, agent=False, **fields):
        hours = {}
        for name, api_name, offset in zip(("starts", "ends"), ("valid_from", "expires_at"), dates, strict=True):
            if offset is not None:
                hours[name] = self.model.now + offset
                fields[api_name] = self.time_at(hours[name]).isoformat()
        self.store(who, Version(new_marker(), **hours), self.model.why_not_write(who), agent=agent, **fields)

    @rule(who=people, dates=dates, agent=st.booleans())
    def write(self, who, dates=(None, None), agent=False):
        self.store_dated(who, dates, agent)

    @rule(readers=groups, dates=dates)
    def share(self, readers=(), dates=(None, None)):
        self.store_dated(None, dates, readers=readers)

    @rule(who=keepers, picks=several, how=st.sampled_from(["summary", "report", "inference", "agent"]), careless=seldom)
    def derive(self, who, picks, how="summary", careless=False):
        if pins := self.pins(who, picks, careless):
            agent = bool(who) and how == "agent"
            self.store(
                who,
                Version(new_marker(), pins),
                self.model.why_not_write(who, pins, agent=agent),
                agent=agent,
                waits=bool(who) and how == "inference",
                kind="summary" if how == "agent" else how,
                depends_on=as_parents(pins),
            )

    @rule(who=people)
    def keep_context(self, who):
        marker = new_marker()
        context = self.agents[who].recall(f"note {marker}", limit=500, history="none")
        self.check_recall(who, context)
        self.model.keep_context(context["id"], who, marker)

    @rule(back=backs, origin=st.sampled_from(["person", "model"]))
    def derive_from_context(self, back, origin="person"):
        context = pick(self.model.contexts, back)
        refusals = self.model.why_not_write(context.owner, context=context)
        version = Version(new_marker(), context.pins)
        self.store(context.owner, version, refusals, waits=origin == "model", context=context.id, origin=origin)

    @rule(back=backs, behind=seldom, picks=st.none() | several, agent=seldom, intruder=seldom)
    def correct(self, back, behind=False, picks=None, agent=False, intruder=False):
        record, who = self.target(back, intruder)
        agent, marker = agent and bool(who), new_marker()
        number = max(1, record.version - behind)
        pins = None if picks is None else self.pins(who, picks)
        answer = self.attempt(
            self.model.why_not_correct(who, record, number, pins, agent=agent),
            self.caller(who, agent).correct,
            {"id": record.id, "version": number},
            text_of(marker),
            **({} if pins is None else {"depends_on": as_parents(pins)}),
        )
        if answer and agent:
            assert "record" not in answer, "A model's correction did not wait for review"
            self.model.propose(answer["proposal"], "correct", record, self.model.corrected(record, marker, pins))
        elif answer:
            self.model.correct(record, self.model.corrected(record, marker, pins))

    @rule(who=people, back=backs)
    def read(self, who, back):
        """A record, its history and an old context show only what the reader may read today."""
        record, context, caller = pick(self.model.records, back), pick(self.model.contexts, back), self.keepers[who]
        refusals = self.model.why_not_see(who, record)
        shown = [self.attempt(refusals, caller.get, f"/records/{record.id}{part}") for part in ("", "/history")]
        foreign = set() if context.owner == who else {"not_found"}
        if old := self.attempt(foreign, caller.get, f"/contexts/{context.id}"):
            assert old["current"] == self.model.is_current(context), "An old context is wrong about being current"
            shown += [old["records"], old["text"]]
        allowed = {
            marker
            for each in self.model.records
            for number, version in enumerate(each.versions, 1)
            if self.model.may_read(who, each, number)
            for marker in version.markers
        }
        allowed |= {turn.head.marker for turn in self.model.said(who)}  # A record shows the words that it quotes.
        assert markers_in(shown) <= allowed, f"{who} was shown hidden words"

    @rule(who=people, what=st.sampled_from(["recall", "capture"]), everywhere=seldom)
    def pause(self, who, what, everywhere=False):
        if what not in self.model.scopes[who].paused:
            self.keepers[who].patch("/me" if everywhere else "/scopes/release", **{f"{what}_paused": True})
            self.model.pause(who, what, True)

    @precondition(lambda self: any(self.model.scopes[who].paused for who in PEOPLE))
    @rule()
    def resume(self):
        for who in PEOPLE:
            for what in sorted(self.model.scopes[who].paused):
                for path in ("/me", "/scopes/release"):
                    self.keepers[who].patch(path, **{f"{what}_paused": False})
                self.model.pause(who, what, False)

    @rule(who=people, groups=groups)
    def set_groups(self, who, groups):
        self.admin.put(f"/people/{who}", groups=groups)
        self.model.scopes[who].groups = frozenset(groups)

    @precondition(lambda self: self.model.owned(None))
    @rule(back=backs, readers=groups)
    def set_readers(self, back, readers):
        record = pick(self.model.owned(None), back)
        self.keepers[None].patch(f"/records/{record.id}", readers=readers)
        record.readers = frozenset(readers)

    @rule(hours=st.integers(1, 3))
    def wait(self, hours):
        self.model.now += hours
        self.clock.move_to(self.time_at(self.model.now))
