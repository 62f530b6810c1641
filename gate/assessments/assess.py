"""Starting an assessment: the rules, the context and the request."""

from dataclasses import replace
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, NotFound
from accounts.tokens import keyed_digest
from gate.assessments import fitting, requests, stored
from gate.assessments.decide import conclude
from gate.assessments.queries import View, find_assessment, get_assessment, is_own
from gate.assessments.recheck import checks_of
from gate.decision import decision
from gate.inputs import NewAssessment
from gate.models import Assessment
from gate.policies.queries import get_policy
from memoryapp.access.freshness import freshness_of
from memoryapp.activity import log as activity
from memoryapp.jobs import queue as jobs
from memoryapp.llm import providers, registry
from memoryapp.models import Exchange
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import Recall
from memoryapp.recall.selection import Selector
from memoryapp.records import prompt
from memoryapp.scopes.locks import locked_for_recall
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.text.secrets import refuse_secrets


def assess(*, actor: Actor, new: NewAssessment, now: datetime) -> View:
    policy = get_policy(actor, new.policy)
    model = _model(new)
    refuse_secrets({"question": new.question, "wish": new.wish, "applies_to": new.applies_to})
    words = new.model_dump(include={"applies_to", "question", "wish", "provider"})
    row = Assessment(policy=policy, created_at=now, **words)
    row.by_worker = new.send
    # The wish has no part in the search, so it cannot steer the evidence.
    asked = NewContext(
        purpose=policy.purpose,
        query=new.question,
        applies_to=new.applies_to,
        fresh=new.fresh,
        history="none",
        block="json",
    )
    draft = _Draft(actor, new, row, Recall.search(actor, asked, now, with_profile=False), now)
    fit, limit = None, 0
    if model:
        row.model, row.prompt_version = model.name, str(requests.prompt().version)
        row.settings = {name: value for name in requests.SETTINGS if (value := getattr(model, name)) is not None}
        limit = min(new.budget_tokens or model.context_window, model.context_window)
        unlocked = find_scopes(actor.tenant_id, actor.person, policy.purpose)
        fit = fitting.fit(
            model, limit, lambda room: draft.compose(unlocked, room), may_send=not unlocked.capture_paused
        )
    with locked_for_recall(actor, policy.purpose) as pair:
        selection, payload = draft.compose(pair, fit.room if fit else new.budget_tokens)
        if model and fit:
            if payload != fit.payload:
                fit = fitting.within(
                    fitting.Fit(payload, fit.room, providers.estimate(payload), "estimate"), model, limit
                )
            row.input_tokens, row.counted_by = fit.tokens, fit.counted_by
        payload = draft.save(pair, selection, payload)
        view = get_assessment(actor, row.id, now)
    return replace(view, request=payload or None, sendable=not new.send)


def _model(new: NewAssessment) -> providers.Model | None:
    settings = new.model_dump(include={"model", *requests.SETTINGS}, exclude_defaults=True)
    if new.provider == "none":
        for name in [*settings, *(["send"] if new.send else [])]:
            raise Invalid(f"{name}: With no provider, no model is asked.", code="unsupported_setting", field=name)
        return None
    model = providers.resolve(new.provider, **settings)
    if new.budget_tokens and new.max_output_tokens is None:
        model = replace(
            model, max_output_tokens=min(model.max_output_tokens, registry.output_within(new.budget_tokens))
        )
    if new.send and not providers.is_configured(new.provider):
        detail = f"send: The operator has not set up the provider {new.provider}. Send the request yourself."
        raise Invalid(detail, field="send")
    return model


class _Draft:
    """An assessment that is not saved yet. It is composed without locks to size it, and then again under them."""

    def __init__(self, actor: Actor, new: NewAssessment, row: Assessment, found: Recall, now: datetime) -> None:
        self.actor, self.new, self.row, self.found, self.now = actor, new, row, found, now

    def compose(self, pair: ScopePair, room: int | None) -> tuple[Selector, requests.Payload]:
        row = self.row
        if self.new.send and pair.capture_paused:
            detail = "send: Capture is paused, so the question cannot be kept for a job. Send the request yourself."
            raise Conflict(detail, code="capture_paused", field="send")
        for name in ("chain", "compaction", "citations") if pair.capture_paused else ():
            if getattr(self.new, name):
                detail = f"{name}: Capture is paused, and this needs the question to be kept. Ask without it."
                raise Conflict(detail, code="capture_paused", field=name)
        row.checks = checks_of(self.actor, row.policy, row.applies_to, self.now)
        row.follows = self._followed(pair)
        required = [UUID(each["record"]) for each in row.checks if each["record"]] + self.new.required
        if row.follows:
            # The replayed turns show these records again, so a change to one must outdate this context too.
            required += [entry.record_id for entry in row.follows.context.entries]
        self.found = self.found.asking(required=required, budget_tokens=room)
        selection = self.found.select(pair)
        if row.model is None:
            return selection, {}
        evidence = prompt.block(selection.lines[record_id] for record_id in selection.budget.chosen)
        return selection, requests.payload(row, evidence, requests.earlier_turns(row))

    def _followed(self, pair: ScopePair) -> Assessment | None:
        """Return the earlier assessment, if its turns may be replayed. Otherwise this one starts fresh."""
        if self.new.follows is None:
            return None
        earlier = find_assessment(self.actor, self.new.follows)
        if not is_own(self.actor, earlier):
            raise NotFound("assessment")
        same = (earlier.policy.purpose, earlier.applies_to) == (self.row.policy.purpose, self.row.applies_to)
        wanted = self.row.model and not (self.new.fresh or pair.recall_paused)
        replayable = same and earlier.valid_response and earlier.question is not None
        return (
            earlier
            if wanted and replayable and freshness_of([earlier.context], self.now)[earlier.context_id].current
            else None
        )

    def save(self, pair: ScopePair, selection: Selector, payload: requests.Payload) -> requests.Payload:
        """Save the assessment, and return its first request."""
        actor, row, now = self.actor, self.row, self.now
        view = self.found.save(pair, selection)
        row.context = context = view.context
        asked = [requests.instructions(row.policy), row.applies_to, row.question, context.digest]
        row.digest = keyed_digest("assessment", repr(asked))
        row.reasons = decision.unmet(row.checks)
        if self.new.send:
            scope = pair.scope(shared=actor.person is None)
            row.job = jobs.enqueue(scope, "assess", now, inputs=[each.record for each in view.entries])
        elif pair.capture_paused:
            row.question = row.wish = None
        row.chain = self._chain() if self.new.chain else None
        row.save(force_insert=True)
        activity.log(actor, "assessment.made", context, now, subject=row.id)
        if row.model is None:
            conclude(row, [], decision.PROCEED, now)
            return payload
        if row.question is not None and row.settings.keys() & requests.FEATURES:
            payload = requests.rebuilt(row)
        if payload.get("store") and not self.new.send:
            stored.expect(row)
        kept = payload if pair.settings.keep_payloads and not pair.capture_paused else None
        Exchange.objects.create(context=context, provider=row.provider, request=kept, created_at=now)
        return payload

    def _chain(self) -> str:
        if self.row.follows is None:
            return stored.DROPPED if self.new.follows else stored.STARTED
        if self.new.compaction == "on_demand":
            return stored.STARTED
        return stored.CONTINUED if stored.previous(self.row, requests.followed(self.row)) else stored.UNAVAILABLE
