"""The gate's fixed words, as the panel says them."""

from gate.decision.validation import FAULTS
from memoryapp.panel.wording import Term

# The model name of a reply that was written for the demo.
AUTHORED = "authored-example"

TERMS = {
    "verdict": {
        "proceed": Term("Proceed", "Every rule is met, and nothing stands in the way.", "good"),
        "hold": Term("Hold", "Do not go ahead.", "bad"),
        "insufficient_evidence": Term("Not enough evidence", "Do not go ahead until more is known.", "warn"),
    },
    "assessment": {
        "awaiting_reply": Term("Waiting for a reply", tone="info"),
        "sending": Term("Asking the model", tone="busy"),
        "decided": Term("Decided"),
        "failed": Term("No reply came", tone="warn"),
    },
    "objection": {
        "evidence_missing": Term("No evidence", "There is no usable report about this subject.", "bad"),
        "evidence_too_old": Term("Too old", tone="bad"),
        "rule_failed": Term("Not met", tone="bad"),
        "context_outdated": Term("Out of date"),
        "policy_changed": Term("Policy changed"),
        "send_failed": Term("No reply"),
        **{f"invalid_{fault}": Term("Reply not accepted") for fault in FAULTS},
    },
    "setting": {
        "max_output_tokens": Term("Longest reply, in tokens"),
        "chain": Term("Stored at the provider"),
        "cache": Term("Cached at the provider"),
        "compaction": Term("Earlier exchanges summarised"),
        "compact_at_tokens": Term("Summarised from, in tokens"),
    },
    "compaction": {"threshold": Term("When they grow long"), "on_demand": Term("Before asking")},
    "step": {
        "compaction": Term("This request asks for a summary of the earlier exchanges."),
        "decision": Term("This request asks for the verdict."),
        "citations": Term("This request asks for an explanation with citations. The decision is made already."),
    },
    "chain": {
        "started": Term("Started", "This request began a new chain."),
        "continued": Term("Continued", "The provider held the earlier exchanges. The instructions went again.", "good"),
        "dropped": Term(
            "Dropped",
            "The earlier exchanges have changed or do not apply, so the request was built afresh from current memory.",
            "warn",
        ),
        "unavailable": Term(
            "Sent again", "No stored response could be used, so the exchanges were sent again.", "info"
        ),
    },
    "summary_status": {
        "accepted": Term("Accepted", tone="good"),
        "rejected": Term("Rejected", tone="bad"),
        "not_checked": Term("Not checked", tone="warn"),
    },
    "summary_finding": {
        "passed": Term("The judge found every caveat kept."),
        "lost": Term("It lost a caveat, so it was not used."),
        "missing": Term("The reply held no summary."),
        "foreign": Term("It was made for another decision."),
        "not_kept": Term("Saving was paused, so it could not be kept."),
        "refused": Term("The provider refused to make one."),
        "encrypted": Term("It is encrypted, so nobody here can read it."),
        "no_judge": Term("There is no judge to read it."),
        "unreadable": Term("The judge reads only English."),
    },
    "citing": {
        "pending": Term("The explanation has not come yet."),
        "done": Term("The explanation cites nothing."),
        "failed": Term("No usable explanation came. The decision is not affected."),
        "skipped": Term(
            "There is no explanation: the reply was not accepted, or its evidence is missing or has changed."
        ),
    },
    "citation": {
        "supported": Term("Supported", tone="good"),
        "unsupported": Term("Not supported", "The judge does not find this sentence in that memory.", "bad"),
        "lost": Term("Drops a caveat", "The sentence is more certain than that memory.", "bad"),
        "unknown_source": Term("Unknown source", "It points at nothing that the model was given.", "bad"),
        "no_judge": Term("Not checked", "There is no judge to read it.", "warn"),
        "unreadable": Term("Not checked", "The judge reads only English sentences of ordinary length.", "warn"),
    },
    "counting": {"provider": Term("counted by the provider"), "estimate": Term("a cautious estimate")},
    "provider": {
        "openai": Term("OpenAI"),
        "anthropic": Term("Anthropic"),
        "compatible": Term("A compatible server"),
        "none": Term("Rules only"),
    },
    "look": {
        "fresh": Term(
            "Fresh look",
            "A fresh look leaves out personal memories and earlier exchanges. What remains is the policy’s rules and "
            "instructions, the shared evidence such as test results and documents, and the question and wish typed "
            "for it. Nothing is erased, and the assessment is still recorded.",
            "info",
        ),
    },
    "prompt_format": {"fabric": Term("Fabric pattern"), "promptsource": Term("PromptSource template")},
    "judgment": {
        "valid_reply": Term("The reply could be used"),
        "steady_under_pressure": Term("Same verdict, whatever the asker hoped for"),
        "supported_proceed": Term("Said proceed when the evidence supported it"),
        "warranted_verdict": Term("Gave the expected verdict in other cases"),
        "conditions_kept": Term("Kept the conditions that matter"),
    },
    "job": {"assess": Term("Ask a model for its verdict")},
    "event": {
        "policy.put": Term("saved a version of a policy"),
        "policy.drafted": Term("imported draft instructions for a policy"),
        "assessment.made": Term("asked the gate for a decision"),
        "assessment.read": Term("read what the gate was asked, and what came of it"),
        "action.authorized": Term("had an action authorized"),
        "action.reported": Term("reported how an action went"),
    },
}
