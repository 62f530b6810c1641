"""Every refusal the service can give. The API turns one into a problem document, the panel into a message."""

from typing import Any, TypeVar

T = TypeVar("T")


class Problem(Exception):
    """A request that was refused and changed nothing. `code` is stable; `detail` is for people."""

    status = 400
    code = "invalid"

    def __init__(self, detail: str, *, code: str | None = None, field: str | None = None, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.field = field
        self.extra = extra


class Invalid(Problem):
    pass


class Unauthenticated(Problem):
    status = 401
    code = "unauthenticated"


class Forbidden(Problem):
    status = 403
    code = "forbidden"


class NotFound(Problem):
    """Missing, or hidden from the caller: the two must read the same, so it takes only a noun."""

    status = 404
    code = "not_found"

    def __init__(self, noun: str) -> None:
        super().__init__(f"There is no such {noun}.")


class Conflict(Problem):
    status = 409
    code = "conflict"


class TooLarge(Problem):
    status = 413
    code = "too_large"


class Unprocessable(Problem):
    status = 422
    code = "unprocessable"


class RateLimited(Problem):
    status = 429
    code = "rate_limited"


def or_not_found(row: T | None, noun: str) -> T:
    if row is None:
        raise NotFound(noun)
    return row
