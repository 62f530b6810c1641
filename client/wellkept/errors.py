"""One exception for each of the API's error codes."""

from typing import Any

_BY_CODE: dict[str, type["WellkeptError"]] = {}


class WellkeptError(Exception):
    """`problem` is the whole problem document. `status` is None where the service gave no refusal."""

    code = "error"

    def __init__(self, detail: str, problem: dict[str, Any] | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.problem = problem or {}
        self.code = self.problem.get("code", self.code)
        self.status: int | None = self.problem.get("status")
        self.field: str | None = self.problem.get("field")

    def __init_subclass__(cls) -> None:
        _BY_CODE.setdefault(cls.code, cls)


class Unreachable(WellkeptError):
    """No answer came, after every retry. A write may have been made all the same."""

    code = "unreachable"


class TimedOut(Unreachable):
    """The last attempt ran out of time."""

    code = "timed_out"


class ServerError(WellkeptError):
    """The service failed, or something else answered at its address."""

    code = "server_error"


class DatabaseUnavailable(ServerError):
    """The service could not use its database, after every retry. A write may have been made all the same."""

    code = "database_unavailable"


class DiskFull(ServerError):
    """The service has no room to write. Nothing has changed."""

    code = "disk_full"


class DatabaseMoved(ServerError):
    """The service's database file was moved, deleted or replaced. It must be started again."""

    code = "database_moved"


class DatabaseReadOnly(ServerError):
    """The service cannot write to its database. Nothing has changed."""

    code = "database_read_only"


class ChangeUnderWay(ServerError):
    """A large change to the same memories is still being written. Nothing has changed."""

    code = "change_under_way"


class ChangeStuck(ServerError):
    """A large change to the same memories has taken effect, and the service keeps failing to finish it."""

    code = "change_stuck"


class LedgerUnavailable(ServerError):
    """An erasure or a revocation took effect, but is not yet in the ledger that protects it from a restore."""

    code = "ledger_unavailable"


class PendingReview(WellkeptError):
    """Raised by an adapter whose write waits for review. `proposal` is the proposal's id."""

    code = "pending_review"

    def __init__(self, proposal: str, detail: str | None = None) -> None:
        super().__init__(detail or f"Nothing has changed yet: proposal {proposal} waits for review.")
        self.proposal = proposal

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.proposal, self.detail)


class Invalid(WellkeptError):
    """Bad input. `field` names the fault, and `problem["errors"]` lists any others."""

    code = "invalid"


class UnsupportedSetting(Invalid):
    """The model does not take that setting."""

    code = "unsupported_setting"


class Unauthenticated(WellkeptError):
    """The key is missing, revoked or expired."""

    code = "unauthenticated"


class Forbidden(WellkeptError):
    """The caller can see it, but may not do this."""

    code = "forbidden"


class NotFound(WellkeptError):
    """It does not exist, or the caller may not see it."""

    code = "not_found"


class MethodNotAllowed(WellkeptError):
    """The route does not take that method."""

    code = "method_not_allowed"


class TooLarge(WellkeptError):
    """Past one of the service's limits."""

    code = "too_large"


class Unprocessable(WellkeptError):
    """Well formed, but it cannot be done. The base of every 422."""

    code = "unprocessable"


class RequiredOverflow(Unprocessable):
    """The required records need `problem["needed_tokens"]`."""

    code = "required_overflow"


class SecretDetected(Unprocessable):
    """The text holds a credential."""

    code = "secret_detected"


class RateLimited(WellkeptError):
    """Past the key's rate limit, for another `problem["retry_after"]` seconds."""

    code = "rate_limited"


class Conflict(WellkeptError):
    """The present state does not allow this. The base of every 409."""

    code = "conflict"


class VersionConflict(Conflict):
    """`expected_version` is not the present one."""

    code = "version_conflict"


class StaleDependency(Conflict):
    """A parent has changed. Recall again, and redo the work."""

    code = "stale_dependency"


class StaleContext(Conflict):
    """The context is no longer current. Recall again, and redo the work."""

    code = "stale_context"


class RequiredUnavailable(Conflict):
    """A required record is not usable; `problem["ids"]` names them."""

    code = "required_unavailable"


class CapturePaused(Conflict):
    """The person has paused saving."""

    code = "capture_paused"


class NotRemembered(Conflict):
    """That conversation is private."""

    code = "not_remembered"


class PreviouslyRemoved(Conflict):
    """A model or an import offers what was corrected, cleared or erased."""

    code = "previously_removed"


class OutOfOrder(Conflict):
    """A newer state or reference stands under that key."""

    code = "out_of_order"


class NotActive(Conflict):
    """The record is not active."""

    code = "not_active"


class NotCleared(Conflict):
    """Only a cleared record can be restored."""

    code = "not_cleared"


class PreviewOutdated(Conflict):
    """What the preview listed has changed. Make a new one."""

    code = "preview_outdated"


class UnconfirmedErasure(Conflict):
    """These retention periods would erase something. Send them again with the refusal's `confirmation`."""

    code = "unconfirmed_erasure"


class Erased(Conflict):
    """Erased words cannot be given back."""

    code = "erased"


class NotFailed(Conflict):
    """Only a failed job can be run again."""

    code = "not_failed"


class KeyTaken(Conflict):
    """Another record stands under that key."""

    code = "key_taken"


class LastAdmin(Conflict):
    """The tenant would be left without an admin."""

    code = "last_admin"


class Deactivated(Conflict):
    """An admin has deactivated that person."""

    code = "deactivated"


class AlreadyAnswered(Conflict):
    """A reply or result was given before."""

    code = "already_answered"


class AlreadyDecided(Conflict):
    """The proposal was reviewed before."""

    code = "already_decided"


class NotAuthorized(Conflict):
    """The gate refuses the action; `problem["reasons"]` says why."""

    code = "not_authorized"


class ConflictChanged(Conflict):
    """The records that disagree have changed."""

    code = "conflict_changed"


class NoConflict(Conflict):
    """The records do not disagree."""

    code = "no_conflict"


class NoModel(Conflict):
    """This needs a language model, and none is configured."""

    code = "no_model"


class RestsOnRival(Conflict):
    """The record to keep was drawn from one that would go."""

    code = "rests_on_rival"


class NotReady(Conflict):
    """The import is still being read, failed, or is outdated."""

    code = "not_ready"


class IdempotencyMismatch(Conflict):
    """That idempotency key was used for another request."""

    code = "idempotency_mismatch"


def from_problem(problem: dict[str, Any]) -> WellkeptError:
    """The exception for a problem document. A code that is newer than this client gets the nearest base class."""
    status = problem["status"]
    bases: dict[int, type[WellkeptError]] = {400: Invalid, 409: Conflict, 422: Unprocessable}
    nearest = ServerError if status >= 500 else bases.get(status, WellkeptError)
    return _BY_CODE.get(problem["code"], nearest)(problem["detail"], problem)
