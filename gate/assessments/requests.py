"""The request that an assessment puts to a model. Instructions, evidence, question and wish never share a field."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from accounts.tokens import keyed_digest
from gate.assessments import citations, compaction, stored
from gate.decision import validation
from gate.models import Assessment, Policy
from memoryapp.access.freshness import entries_of
from memoryapp.llm import prompts, providers
from memoryapp.models import Exchange
from memoryapp.records.prompt import block, prompt_line, quoted

FEATURES = ("chain", "cache", "citations", "compaction", "compact_at_tokens")
SETTINGS = ("effort", "temperature", "top_p", "max_output_tokens", *FEATURES)
COMPACTION, DECISION, CITATIONS = "compaction", "decision", "citations"
Payload = dict[str, Any]


@cache
def prompt() -> prompts.PromptFile:
    return prompts.load(Path(__file__).with_name("assess.v1.md"))


def instructions(policy: Policy) -> str:
    rules = json.dumps(policy.rules, ensure_ascii=False, sort_keys=True)
    parts = [prompt().text.strip(), policy.instructions, f"These must hold of the state records, by key: {rules}"]
    if policy.required_qualifications:
        required = json.dumps(policy.required_qualifications, ensure_ascii=False)
        parts.append(f"`qualifications` must include entry of these, word for word: {required}")
    return "\n\n".join(parts)


def parts(assessment: Assessment, evidence: str) -> list[str]:
    question = quoted({"question": assessment.question, "subject": assessment.applies_to})
    wish = [quoted({"wish": assessment.wish})] if assessment.wish else []
    return [evidence or "No evidence was found.", question, *wish]


def model_of(assessment: Assessment) -> providers.Model:
    return providers.resolve(assessment.provider, assessment.model, **assessment.settings)


def step(assessment: Assessment) -> str | None:
    """Say what the next call to the provider is for, if there is to be one."""
    if assessment.decided_at:
        return CITATIONS if assessment.citing == citations.PENDING else None
    on_demand = assessment.settings.get("compaction") == "on_demand"
    return COMPACTION if on_demand and compaction.instructions(assessment) else DECISION


def payload(assessment: Assessment, evidence: str, earlier: Iterable[Payload]) -> Payload:
    """Build the decision's request with the earlier turns written out, which is what the model reads in any case."""
    return _built(assessment, parts(assessment, evidence), earlier)


def _built(assessment: Assessment, last_turn: list[str], earlier: Iterable[Payload], **state: Any) -> Payload:
    asked = providers.Prompt(
        instructions=instructions(assessment.policy),
        parts=last_turn,
        schema_name=validation.SCHEMA_NAME,
        schema=validation.SCHEMA,
        earlier=list(earlier),
        **state,
    )
    return providers.build(model_of(assessment), asked)


def rebuilt(assessment: Assessment) -> Payload:
    """Build the next request, for an assessment that has its question and whose context is current."""
    due, model, context = step(assessment), model_of(assessment), assessment.context
    if due == CITATIONS:
        return citations.request(assessment, model)
    earlier, how = earlier_turns(assessment), compaction.instructions(assessment)
    if due == COMPACTION and how:
        return providers.COMPACTORS[model.provider].compaction(model, instructions(assessment.policy), earlier, how)
    continues = assessment.chain == stored.CONTINUED
    return _built(
        assessment,
        parts(assessment, _evidence(assessment)),
        earlier,
        seal=str(assessment.id) if model.chain else None,
        previous=stored.previous(assessment, followed(assessment)) if continues else None,
        cache_key=keyed_digest("cache", f"{context.tenant_id} {context.owner_id or context.key_id} {context.purpose}"),
        compact=how,
    )


def followed(assessment: Assessment) -> list[Assessment]:
    """Return the assessments that one follows, oldest first, stopping at one whose question is gone."""
    chain: list[Assessment] = []
    earlier = assessment.follows
    while earlier and earlier.question is not None:
        chain.insert(0, earlier)
        earlier = earlier.follows
    return chain


def earlier_turns(assessment: Assessment) -> list[Payload]:
    """Return the exchanges that an assessment follows, oldest first. The latest usable summary stands for its part."""
    chain = followed(assessment)
    turns: list[Payload] = []
    for place, each in reversed(list(enumerate([*chain, assessment]))):
        if summary := compaction.usable(each, assessment):
            turns, chain = list(summary), chain[place:]
            break
    for earlier in chain:
        asked = parts(earlier, _evidence(earlier))
        turns += providers.turns(
            assessment.provider, asked, _said(earlier, assessment, _built(assessment, asked, turns))
        )
    return turns


def _evidence(assessment: Assessment) -> str:
    context = assessment.context
    zone = ZoneInfo(context.timezone)
    return block(prompt_line(entry.record, entry.record.given, zone) for entry in entries_of([context])[context.id])


def _said(earlier: Assessment, later: Assessment, replayed: Payload) -> Any:
    """Return the earlier reply if it was kept and the same model will read it, or else its verdict and evidence.

    Thinking is signed for all that came before it. Unless that is `replayed` unchanged, only the answer's text goes.
    """
    kept = Exchange.objects.filter(context_id=earlier.context_id).first()
    if kept and kept.reply and (earlier.provider, earlier.model) == (later.provider, later.model):
        unchanged = providers.same_conversation(kept.request or {}, replayed)
        return kept.reply if unchanged else providers.read(earlier.provider, kept.reply).text
    return json.dumps({"verdict": earlier.model_verdict, "evidence_ids": earlier.evidence_ids})
