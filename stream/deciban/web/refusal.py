"""How the server says no."""


class Refusal(Exception):
    """Answered with this status and `{"error": message}`. `cause` is that of a rejected record."""

    def __init__(
        self, status: int, message: str, headers: dict[str, str] | None = None, cause: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}
        self.body = {"error": message} if cause is None else {"error": message, "cause": cause}


def unavailable(message: str) -> Refusal:
    return Refusal(503, message, {"Retry-After": "1"})
