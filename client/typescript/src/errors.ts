import type { Schemas } from "./routes.js";

/** A problem document. Some codes add fields, such as `current_version`. */
export type Problem = Partial<Schemas["Problem"]> & { code: string; detail: string; [field: string]: unknown };

/** Tell errors apart by class, or exactly by `code`. `status` is undefined where no answer came. */
export class WellkeptError extends Error {
  override readonly name: string = "WellkeptError";
  readonly code: string;
  readonly status: number | undefined;
  readonly field: string | undefined;

  constructor(
    readonly problem: Problem,
    options?: ErrorOptions,
  ) {
    super(problem.detail, options);
    this.code = problem.code;
    this.status = problem.status;
    this.field = problem.field;
  }
}

/** No answer came, after every retry. A write may have been made all the same. */
export class Unreachable extends WellkeptError {
  override readonly name: string = "Unreachable";
}

/** The last attempt ran out of time. */
export class TimedOut extends Unreachable {
  override readonly name = "TimedOut";
}

/** The service failed, or something else answered at its address. */
export class ServerError extends WellkeptError {
  override readonly name = "ServerError";
}

/** Bad input. `field` names the fault. */
export class Invalid extends WellkeptError {
  override readonly name = "Invalid";
}

/** The key is missing, revoked or expired. */
export class Unauthenticated extends WellkeptError {
  override readonly name = "Unauthenticated";
}

/** The caller can see it, but may not do this. */
export class Forbidden extends WellkeptError {
  override readonly name = "Forbidden";
}

/** It does not exist, or the caller may not see it. */
export class NotFound extends WellkeptError {
  override readonly name = "NotFound";
}

/** The present state does not allow this, as with the code `version_conflict` or `capture_paused`. */
export class Conflict extends WellkeptError {
  override readonly name = "Conflict";
}

/** Past one of the service's limits. */
export class TooLarge extends WellkeptError {
  override readonly name = "TooLarge";
}

/** Well formed, but it cannot be done, as with the code `secret_detected`. */
export class Unprocessable extends WellkeptError {
  override readonly name = "Unprocessable";
}

/** Past the key's rate limit, for another `problem.retry_after` seconds. */
export class RateLimited extends WellkeptError {
  override readonly name = "RateLimited";
}
