"""Rules that finish later what was begun earlier: jobs, approvals and rejections."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from memoryapp.jobs.worker import run_job
from memoryapp.models import Job
from tests.promises.machine.reference import Record, Version
from tests.promises.machine.world import backs, new_marker, people, pick, seldom, text_of
from tests.promises.machine.writing import Writing, several


class LateWork(Writing):
    @rule(who=people, picks=several, careless=seldom, delayed=st.booleans())
    def ask_for_summary(self, who, picks, careless=False, delayed=True):
        if pins := tuple(record.pin for record, _ in self.pins(who, picks, careless)):
            ids, refusals = [record.id for record, _ in pins], self.model.why_not_write(who, pins)
            fields = {"purpose": "release", "records": ids, "max_tokens": 8000}
            if answer := self.attempt(refusals, self.keepers[who].post, "/summaries", **fields):
                self.model.queue(answer["job"], who, pins)
                if not delayed:
                    self.finish_summary(0)

    @precondition(lambda self: self.model.jobs)
    @rule(back=backs)
    def finish_summary(self, back):
        job = pick(self.model.jobs, back)
        self.model.jobs.remove(job)
        run_job(job.id)
        run_job(job.id)  # A broker may deliver a message twice.
        answer = self.keepers[job.owner].get(f"/jobs/{job.id}")
        expected = "done" if self.model.may_finish(job) else "cancelled"
        assert answer["status"] == expected, f"A job is {answer['status']}, and should be {expected}"
        if expected == "done":
            sources = tuple(record for record, _ in job.pins)
            self.model.write(Record(answer["record"], job.owner, [Version(None, job.pins)], summary_of=sources))

    @precondition(lambda self: any(record.summary_of for record in self.model.records))
    @rule(rounds=st.integers(1, 3))
    def run_repairs(self, rounds):
        """Each round runs what was queued before it, so a rebuild can be left waiting while its sources change."""
        queued = Job.objects.filter(status="queued", kind__in=("repair", "rebuild"))
        for _ in range(rounds):
            for job in list(queued.order_by("kind", "scope__owner__handle", "record__position")):
                run_job(job.id)
                job.refresh_from_db()
                assert job.status in ("done", "cancelled"), job.error
                if job.kind == "rebuild" and job.status == "done":
                    self._follow_rebuild(str(job.record_id))

    def _follow_rebuild(self, summary_id):
        """When to rebuild is the service's choice. From what is not."""
        records = {record.id: record for record in self.model.records}
        if summary := records.get(summary_id):
            parents = self.keepers[summary.owner].get(f"/records/{summary_id}")["depends_on"]
            pins = tuple((records[parent["id"]], parent["version"]) for parent in parents)
            assert self.model.may_rebuild(summary, pins), "A summary was rebuilt from what is not usable"
            summary.versions.append(Version(None, pins))

    def waiting(self):
        return [proposal for proposal in self.model.proposals if proposal.status == "pending"]

    @precondition(waiting)
    @rule(back=backs, again=seldom)
    def approve(self, back, again=False):
        proposal = pick(self.model.proposals if again else self.waiting(), back)
        refusals = self.model.why_not_approve(proposal)
        if self.attempt(refusals, self.keepers[proposal.owner].post, f"/proposals/{proposal.id}/approve"):
            self.model.approve(proposal)

    @precondition(waiting)
    @rule(back=backs)
    def reject(self, back):
        """A proposal that could be approved can be rejected. For one that was overtaken, either answer is safe."""
        proposal = pick(self.model.proposals, back)
        response = self.keepers[proposal.owner].send("POST", f"/proposals/{proposal.id}/reject")
        if response.status_code == 200:
            assert proposal.status == "pending", "A proposal was rejected that no longer waited"
            self.model.reject(proposal)
        else:
            assert response.json()["code"] in self.model.why_not_approve(proposal), response.json()

    @rule(who=people, back=backs)
    def overreach(self, who, back):
        """A model asks for what only a person or a source may do, and a person for another's proposal."""
        agent, refusals = self.agents[who], {"forbidden", "not_found"}
        self.attempt(refusals, agent.state, text_of(new_marker()), key="release.status")
        self.attempt(refusals | self.model.why_not_write(who), agent.remember, text_of(new_marker()), origin="person")
        self.attempt(refusals, agent.put, f"/people/{who}", groups=["red", "blue"])
        self.attempt(refusals, agent.patch, "/scopes/release", recall_paused=False)
        if self.model.proposals:
            proposal = pick(self.model.proposals, back)
            caller = agent if proposal.owner == who else self.keepers[who]
            self.attempt(refusals, caller.post, f"/proposals/{proposal.id}/approve")
