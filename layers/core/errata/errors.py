"""Failures that a caller can be told about. Each has a stable code and an HTTP status."""


class ErrataError(Exception):
    status = 500
    code = "internal_error"

    def __init__(self, message: str, *, code: str | None = None, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.retry_after = retry_after


class BadRequest(ErrataError):
    status = 400
    code = "bad_request"


class Unauthorized(ErrataError):
    status = 401
    code = "unauthorized"


class Forbidden(ErrataError):
    status = 403
    code = "forbidden"


class NotFound(ErrataError):
    status = 404
    code = "not_found"


class MethodNotAllowed(ErrataError):
    status = 405
    code = "method_not_allowed"


class Conflict(ErrataError):
    status = 409
    code = "conflict"


class TooLarge(ErrataError):
    status = 413
    code = "too_large"


class Invalid(ErrataError):
    status = 422
    code = "invalid"


class RateLimited(ErrataError):
    status = 429
    code = "rate_limited"


class Unavailable(ErrataError):
    """A part (store, index, queue, embedder, retriever) failed. Adapters translate vendor errors to this."""

    status = 503
    code = "unavailable"


class UpstreamError(ErrataError):
    """The chat model failed; `status` is what the caller should see."""

    code = "upstream_error"

    def __init__(
        self, message: str, *, status: int = 502, code: str | None = None, retry_after: int | None = None
    ) -> None:
        super().__init__(message, code=code, retry_after=retry_after)
        self.status = status


class CallerLeft(ErrataError):
    status = 499
    code = "caller_left"

    def __init__(self) -> None:
        super().__init__("Nobody waits for the answer any more.")


class StartupError(ErrataError):
    """Errata cannot run as configured. The message is one plain sentence."""

    status = 503
    code = "misconfigured"
