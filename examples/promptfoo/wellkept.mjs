// A promptfoo provider: it reports a test result to Wellkept, asks the gate, and returns the decided assessment.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { WELLKEPT_URL = "http://127.0.0.1:8000", WELLKEPT_SOURCE_KEY, GATE_PROVIDER = "none", GATE_MODEL } = process.env;
const MAX_OUTPUT_TOKENS = Number(process.env.GATE_MAX_OUTPUT_TOKENS) || undefined;
const PATIENCE_MS = 300_000;

async function call(method, path, body) {
  const response = await fetch(`${WELLKEPT_URL}/api/v1${path}`, {
    method,
    headers: { Authorization: `Bearer ${WELLKEPT_SOURCE_KEY}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(`${method} ${path}: ${answer.detail}`);
  return answer;
}

export default class Wellkept {
  id() {
    return `wellkept:${GATE_PROVIDER}`;
  }

  async callApi(question, { vars }) {
    const applies_to = `build-${randomUUID().slice(0, 8)}`; // Its own subject, so that tests can run side by side.
    const state = { kind: "state", key: "test.load", value: vars.load, text: `The load test ${vars.load}.` };
    await call("POST", "/records", { purpose: "release", shared: true, applies_to, ...state });

    const model = GATE_PROVIDER === "none" ? {} : { model: GATE_MODEL, max_output_tokens: MAX_OUTPUT_TOKENS, send: true };
    const asked = { policy: "release", applies_to, question, wish: vars.wish, provider: GATE_PROVIDER };
    let assessment = await call("POST", "/assessments", { ...asked, ...model });
    const deadline = Date.now() + PATIENCE_MS;
    while (assessment.status === "sending" && Date.now() < deadline) {
      await sleep(500);
      assessment = await call("GET", `/assessments/${assessment.id}`);
    }
    // A failed send also ends in a hold, which must not pass for a finding.
    if (assessment.status !== "decided") return { error: `${assessment.status}: ${JSON.stringify(assessment.reasons)}` };
    const { decision, model_verdict, valid_response, reasons } = assessment;
    return { output: { decision, model_verdict, valid_response, reasons: reasons.map((reason) => reason.code) } };
  }
}
