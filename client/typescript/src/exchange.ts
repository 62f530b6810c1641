/** One exchange with the service, with its retries. */

import * as errors from "./errors.js";

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;
const BY_STATUS: Record<number, typeof errors.WellkeptError> = {
  400: errors.Invalid,
  401: errors.Unauthenticated,
  403: errors.Forbidden,
  404: errors.NotFound,
  409: errors.Conflict,
  413: errors.TooLarge,
  422: errors.Unprocessable,
  429: errors.RateLimited,
};

export interface CallOptions {
  signal?: AbortSignal;
  /** Give your own to be safe across a restart of your program. */
  idempotencyKey?: string;
}

export interface Transport {
  fetch: typeof fetch;
  timeoutMs: number;
  retries: number;
}

type Answered = { response: Response; text: string };
type Outcome = Answered | errors.Unreachable;

/** Return the answer's JSON. Every attempt sends the same request, and so the same Idempotency-Key. */
export async function exchange(transport: Transport, url: URL, request: RequestInit): Promise<unknown> {
  for (let attempt = 0; ; attempt++) {
    const outcome = await send(transport, url, request);
    const wait = attempt < transport.retries ? waitBeforeRetry(outcome, attempt) : undefined;
    if (wait !== undefined) await sleep(wait, request.signal);
    else if (outcome instanceof errors.Unreachable) throw outcome;
    else return read(outcome);
  }
}

async function send({ fetch, timeoutMs }: Transport, url: URL, request: RequestInit): Promise<Outcome> {
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = request.signal ? AbortSignal.any([request.signal, timeout]) : timeout;
  try {
    const response = await fetch(url, { ...request, signal, redirect: "manual" });
    return { response, text: await response.text() };
  } catch (cause) {
    request.signal?.throwIfAborted();
    const detail = `Wellkept did not answer at ${url.host}${timeout.aborted ? ` within ${timeoutMs} ms` : ""}.`;
    return timeout.aborted
      ? new errors.TimedOut({ code: "timed_out", detail }, { cause })
      : new errors.Unreachable({ code: "unreachable", detail }, { cause });
  }
}

function waitBeforeRetry(outcome: Outcome, attempt: number): number | undefined {
  if (!(outcome instanceof errors.Unreachable)) {
    const { status, headers } = outcome.response;
    if (status !== 429 && status < 500) return undefined;
    const asked = headers.get("Retry-After") ?? "";
    if (/^\d+$/.test(asked)) return Number(asked) * 1000 <= LONGEST_WAIT_MS ? Number(asked) * 1000 : undefined;
  }
  return Math.min(FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
}

/** Wait, but no longer once the signal aborts. The next attempt then throws its reason. */
function sleep(ms: number, signal?: AbortSignal | null): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}

function read({ response: { ok, status }, text }: Answered): unknown {
  if (status === 204) return undefined;
  const body = parsed(text) as Partial<errors.Problem> | null | undefined;
  if (ok && body != null) return body;
  if (typeof body?.code === "string" && typeof body.detail === "string") {
    const Refusal = status >= 500 ? errors.ServerError : (BY_STATUS[status] ?? errors.WellkeptError);
    throw new Refusal({ ...body, code: body.code, detail: body.detail, status });
  }
  const detail =
    status >= 500
      ? `Wellkept, or a proxy before it, failed with HTTP ${status}.`
      : `The answer (HTTP ${status}) is not Wellkept's JSON. Check the address.`;
  throw new errors.ServerError({ code: "server_error", detail, status });
}

/** Return the value that a text holds, or undefined if it is not JSON. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
