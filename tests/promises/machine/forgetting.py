"""Rules that clear, restore and erase, and a model that offers the same words again."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.promises.machine.reference import Version
from tests.promises.machine.world import PEOPLE, backs, people, pick, seldom, stored_markers
from tests.promises.machine.writing import Writing


class Forgetting(Writing):
    def cleared(self):
        return [record for record in self.model.records if record.status == "cleared"]

    def removed(self):
        """Each person's removed markers, oldest first."""
        pairs = [(each.owner, version.marker) for each in self.model.records for version in each.versions]
        return [(who, each) for who, each in pairs if who in PEOPLE and each and each in self.model.scopes[who].removed]

    @rule(back=backs, intruder=seldom)
    def clear(self, back, intruder=False):
        record, who = self.target(back, intruder)
        refusals = self.model.why_not_see(who, record)
        if self.attempt(refusals, self.keepers[who].post, f"/records/{record.id}/clear"):
            self.model.clear(record)

    @precondition(cleared)
    @rule(back=backs)
    def restore(self, back):
        record = pick(self.cleared(), back)
        refusals = self.model.why_not_see(record.owner, record)
        if answer := self.attempt(refusals, self.keepers[record.owner].post, f"/records/{record.id}/restore"):
            self.model.restore(record)
            if record.status == "proposed" and all(each.id != answer["proposal"] for each in self.model.proposals):
                self.model.propose(answer["proposal"], "create", record)

    @rule(back=backs, agent=seldom, intruder=seldom)
    def erase(self, back, agent=False, intruder=False):
        record, who = self.target(back, intruder)
        agent = agent and bool(who)
        if record.status != "erased":
            assert record.head.markers <= stored_markers().keys(), "The search of the tables misses what is there"
        refusals = self.model.why_not_see(who, record, agent=agent)
        answer = self.attempt(refusals, self.caller(who, agent).delete, f"/records/{record.id}")
        if answer and agent:
            assert "proposal" in answer, "A model's erasure did not wait for review"
            self.model.propose(answer["proposal"], "erase", record)
        elif answer:
            self.model.erase([record])

    @rule(who=people, how=st.sampled_from(["clear", "erase"]))
    def forget_scope(self, who, how):
        self.keepers[who].post(f"/scopes/release/{how}")
        (self.model.clear_scope if how == "clear" else self.model.erase_scope)(who)

    @precondition(removed)
    @rule(back=backs)
    def offer_again(self, back):
        who, marker = pick(self.removed(), back)
        self.store(who, Version(marker), self.model.why_not_write(who, agent=True, marker=marker), agent=True)
