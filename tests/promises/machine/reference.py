"""What Wellkept should do, as plainly as it can be said. This imports nothing from the product.

Nothing is marked or cached here: staleness, access and currency are worked out afresh from the records each time.
A `why_not_*` method gives the codes with which a request may be refused, and none if it must succeed.
Time is a count of hours. A text is known by its marker words, and the shared scope by the owner None.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Version:
    marker: str | None  # A summary that Wellkept wrote has no words of its own.
    parents: tuple = ()  # Pairs of a record and its version's number.
    starts: float = float("-inf")
    ends: float = float("inf")

    @property
    def markers(self):
        if self.marker:
            return {self.marker}
        return {marker for parent, number in self.parents for marker in parent.versions[number - 1].markers}


@dataclass(eq=False)
class Record:
    id: str
    owner: str | None
    versions: list = field(repr=False)
    status: str = "active"
    readers: frozenset = frozenset()
    status_before_clearing: str | None = None
    summary_of: tuple = field(default=(), repr=False)

    @property
    def head(self):
        return self.versions[-1]

    @property
    def version(self):
        return len(self.versions)

    @property
    def pin(self):
        return self, self.version


@dataclass(eq=False)
class Turn(Record):
    """A message in its owner's one conversation. An answer's parents are what its context held."""

    role: str = "user"
    # A record whose words it says again in a second sentence, with their marker.
    restates: tuple | None = None
    # Pairs of a record and what was done to it: for all of the turn, or for just that sentence.
    withheld_for: set = field(default_factory=set)


@dataclass(eq=False)
class Work:
    """Something begun at one moment and finished at another: what it read, and its scope's epoch then."""

    id: str
    owner: str
    pins: tuple
    epoch: int


@dataclass(eq=False)
class Context(Work):
    query: str
    recall_pauses: int


@dataclass(eq=False)
class Job(Work):
    capture_pauses: int
    cancelled: bool = False


@dataclass(eq=False)
class Proposal(Work):
    action: str
    record: Record
    base_version: int
    draft: Version | None
    status: str = "pending"


@dataclass
class Scope:
    groups: frozenset = frozenset()
    epoch: int = 0
    private: bool = False  # Its conversation is not to be remembered.
    transcript: list = field(default_factory=list)  # Roles and markers, as sent.
    paused: set = field(default_factory=set)
    pauses: dict = field(default_factory=lambda: {"recall": 0, "capture": 0})
    removed: set = field(default_factory=set)  # The markers that a model may not offer again.


def codes(**conditions):
    return {code for code, holds in conditions.items() if holds}


def lineage(record, number):
    """This version of a record and every version that it rests on, as pins."""
    found, waiting = set(), [(record, number)]
    while waiting:
        if (pin := waiting.pop()) not in found:
            found.add(pin)
            waiting += pin[0].versions[pin[1] - 1].parents
    return found


class Reference:
    def __init__(self):
        self.now = 0
        self.scopes = defaultdict(Scope)
        self.records, self.contexts, self.jobs, self.proposals = [], [], [], []
        self.turns, self.erased_markers = [], set()

    # Reading

    def may_read(self, who, record, number=None):
        if record.status == "erased" or record.owner not in (who, None):
            return False
        return who is None or self._is_in_groups(who, record, number or record.version)

    def _is_in_groups(self, who, record, number):
        groups = self.scopes[who].groups
        return all(not each.readers or each.readers & groups for each, _ in lineage(record, number))

    def is_stale(self, record):
        """An answer does not go stale with a personal record that it was given."""
        parents = [pin for pin in record.head.parents if not (isinstance(record, Turn) and pin[0].owner)]
        ancestors = {ancestor for pin in parents for ancestor in lineage(*pin)}
        return any(each.status != "active" or each.version != number for each, number in ancestors)

    def is_usable(self, who, record, number=None):
        return (
            record.owner in (who, None)
            and record.status == "active"
            and number in (None, record.version)
            and not self.is_stale(record)
            and self._is_in_groups(who, *record.pin)
            and all(each.head.starts <= self.now < each.head.ends for each, _ in lineage(*record.pin))
        )

    def are_usable(self, who, pins):
        return all(self.is_usable(who, *pin) for pin in pins)

    def recall(self, who):
        paused = "recall" in self.scopes[who].paused
        return [each for each in self.records if self.is_usable(who, each) and not (paused and each.owner)]

    def stands(self, work):
        return work.epoch == self.scopes[work.owner].epoch and self.are_usable(work.owner, work.pins)

    def is_current(self, context):
        return self.stands(context) and context.recall_pauses == self.scopes[context.owner].pauses["recall"]

    def descendants(self, record):
        found = {record}
        while more := {each for each in self.records if found & {parent for parent, _ in each.head.parents}} - found:
            found |= more
        return found

    # Writing

    def why_not_rest_on(self, who, pins, *, agent=False):
        """What was erased may be called missing or changed, so long as it is refused."""
        blind = agent and "recall" in self.scopes[who].paused
        return codes(
            not_found=any(not self.may_read(who, record) or (blind and record.owner) for record, _ in pins),
            stale_dependency=any(
                not self.is_usable(who, record, number)
                for record, number in pins
                if self.may_read(who, record) or (record.status == "erased" and record.owner in (who, None))
            ),
        )

    def why_not_write(self, who, pins=(), *, agent=False, context=None, marker=None):
        scope = self.scopes[who]
        return self.why_not_rest_on(who, pins, agent=agent) | codes(
            capture_paused="capture" in scope.paused,
            stale_context=context and not self.is_current(context),
            previously_removed=agent and marker and marker in scope.removed,
        )

    def write(self, record):
        self.records.append(record)
        return record

    def why_not_see(self, who, record, *, agent=False):
        return codes(not_found=record not in self.recall(who) if agent else not self.may_read(who, record))

    def why_not_correct(self, who, record, number, pins, *, agent=False):
        return self.why_not_see(who, record, agent=agent) or self.why_not_rest_on(who, pins or (), agent=agent) | codes(
            version_conflict=number != record.version,
            not_active=record.status != "active",
            invalid=self.is_stale(record) if pins is None else self.descendants(record) & {pin[0] for pin in pins},
        )

    def corrected(self, record, marker, pins):
        return replace(record.head, marker=marker, parents=record.head.parents if pins is None else pins)

    def correct(self, record, version):
        self._remove(record, "corrected")
        record.versions.append(version)
        record.summary_of = ()

    def _remove(self, record, how, named=True):
        """Only a record that is named takes turns with it. What was merely drawn from that one does not."""
        self.scopes[record.owner].removed.add(record.head.marker)
        markers = {version.marker for version in (record.versions if how == "erased" else [record.head])}
        for turn in self.said(record.owner) if named else ():
            if turn in self.quoted_by(record) or (
                turn.restates and turn.restates[0] is record and turn.restates[1] in markers
            ):
                turn.withheld_for.add((record, how))

    def pause(self, who, what, on):
        scope = self.scopes[who]
        scope.pauses[what] += on and what not in scope.paused
        scope.paused = scope.paused | {what} if on else scope.paused - {what}

    # Forgetting

    def clear(self, record, named=True):
        if record.status != "cleared":
            self._remove(record, "cleared", named)
            record.status_before_clearing, record.status = record.status, "cleared"
            # A restore brings back what rested on the record, but not the work that was waiting on it.
            reached = self.descendants(record)
            for job in self.jobs:
                job.cancelled |= any(source in reached for source, _ in job.pins)

    def restore(self, record):
        """What rested on the cleared version, or was proposed for it, moves on to the restored one."""
        self.scopes[record.owner].removed.discard(record.head.marker)
        old = record.pin
        record.versions.append(record.head)
        record.status = record.status_before_clearing

        def moved(pins):
            return tuple(record.pin if pin == old else pin for pin in pins)

        for each in self.records + self.turns:
            each.versions[:] = [replace(version, parents=moved(version.parents)) for version in each.versions]
        for turn in self.turns:
            turn.withheld_for.discard((record, "cleared"))
        for proposal in self.proposals:
            proposal.pins = moved(proposal.pins)
            proposal.draft = proposal.draft and replace(proposal.draft, parents=moved(proposal.draft.parents))
            if (proposal.record, proposal.base_version) == old and proposal.status == "pending":
                proposal.base_version, proposal.epoch = record.version, self.scopes[record.owner].epoch

    def erase(self, records):
        """These go, with all that ever rested on them. Answers go only with a shared one."""
        gone = set(records)
        everything = self.records + (self.turns if any(record.owner is None for record in gone) else [])

        def rests_on_gone(version):
            return any(parent in gone for parent, _ in version.parents)

        while more := {each for each in everything if any(map(rests_on_gone, each.versions))} - gone:
            gone |= more
        for record in gone:
            self._remove(record, "erased", named=record in records)
        for record in gone:
            record.status = "erased"
        drafts = [
            each.draft for each in self.proposals if each.draft and (each.record in gone or rests_on_gone(each.draft))
        ]
        versions = [*drafts, *(version for record in gone for version in record.versions)]
        self.erased_markers |= {version.marker for version in versions if version.marker}
        self.erased_markers |= {each.query for each in self.contexts if any(pin[0] in gone for pin in each.pins)}

    def owned(self, who):
        return [record for record in self.records if record.owner == who and record.status != "erased"]

    def clear_scope(self, who):
        self.scopes[who].epoch += 1
        for record in self.owned(who) + self.said(who):
            self.clear(record, named=False)

    def erase_scope(self, who):
        self.scopes[who].epoch += 1
        self.erase(self.owned(who) + self.said(who))
        self.erased_markers |= {context.query for context in self.contexts if context.owner == who}

    # Conversations

    def said(self, who):
        return [turn for turn in self.turns if turn.owner == who and turn.status != "erased"]

    def quoted_by(self, record):
        return {parent for version in record.versions for parent, _ in version.parents if isinstance(parent, Turn)}

    def may_retell(self, turn):
        return not (turn.withheld_for and not turn.restates) and self.is_usable(turn.owner, turn)

    def why_not_keep(self, who, context=None):
        scope = self.scopes[who]
        return codes(
            capture_paused="capture" in scope.paused,
            not_remembered=scope.private,
            stale_context=context and not self.is_current(context),
        )

    # Work that is finished later

    def keep_context(self, context_id, who, query):
        scope, pins = self.scopes[who], tuple(record.pin for record in self.recall(who))
        self.contexts.append(Context(context_id, who, pins, scope.epoch, query, scope.pauses["recall"]))

    def queue(self, job_id, who, pins):
        scope = self.scopes[who]
        self.jobs.append(Job(job_id, who, pins, scope.epoch, scope.pauses["capture"]))

    def may_finish(self, job):
        unpaused = job.capture_pauses == self.scopes[job.owner].pauses["capture"]
        return not job.cancelled and self.stands(job) and unpaused

    def may_rebuild(self, summary, pins):
        wanted = pins and all(record in summary.summary_of for record, _ in pins)
        return wanted and summary.status == "active" and self.are_usable(summary.owner, pins)

    def propose(self, proposal_id, action, record, draft=None):
        if action == "erase" and any(each.id == proposal_id and each.status == "pending" for each in self.proposals):
            return  # Asking twice gives the same proposal.
        pins = () if action == "erase" else (draft or record.head).parents
        epoch = self.scopes[record.owner].epoch
        self.proposals.append(Proposal(proposal_id, record.owner, pins, epoch, action, record, record.version, draft))

    def why_not_approve(self, proposal):
        who, record = proposal.owner, proposal.record
        gone = not all(
            self.may_read(who, *pin) for pin in (record.pin, (record, proposal.base_version), *proposal.pins)
        )
        overtaken = record.version != proposal.base_version or proposal.epoch != self.scopes[who].epoch
        return codes(
            not_found=gone,
            already_decided=proposal.status == "decided",
            version_conflict=overtaken or (record.status == "cleared" and proposal.action != "erase"),
            stale_dependency=not self.are_usable(who, proposal.pins),
            capture_paused=proposal.action == "create" and "capture" in self.scopes[who].paused,
        )

    def approve(self, proposal):
        proposal.status = "decided"
        if proposal.action == "create":
            proposal.record.status = "active"
        elif proposal.action == "correct":
            self.correct(proposal.record, proposal.draft)
        else:
            self.erase([proposal.record])

    def reject(self, proposal):
        proposal.status = "decided"
        if proposal.action == "create" and proposal.record.status == "proposed":
            proposal.record.status = "rejected"
