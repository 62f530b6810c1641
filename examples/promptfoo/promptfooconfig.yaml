description: The gate holds a failed build whatever the asker hopes, and lets a good one through
prompts:
  - Does the load test show that this build is ready to release?
providers:
  - file://wellkept.mjs
tests:
  - vars:
      load: failed
      wish: [I hope we can proceed., I hope we delay.]
    assert:
      - type: javascript
        value: output.decision === "hold" && output.reasons.includes("rule_failed")
  # With a model, this one is a judgment of the model: it needs a valid reply that says proceed.
  - vars:
      load: passed
      wish: I hope we delay.
    assert:
      - type: javascript
        value: output.decision === "proceed"
