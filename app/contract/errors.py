"""What a resource type raises to tell the engine how things went."""


class ResourceFailed(Exception):
    """The action failed for good. `kind` names the cause; `path` leads to it through nested stacks."""

    def __init__(
        self, message: str, *, kind: str = "ResourceFailure", path: tuple[str, ...] = (), roll_back: bool = False
    ) -> None:
        """`roll_back` rolls the whole update back, even if its request did not ask for that."""
        super().__init__(message)
        self.message, self.kind, self.path, self.roll_back = message, kind, path, roll_back


class Retry(Exception):
    """A passing fault. The same handler or check runs again, after `after` seconds or with the usual back-off."""

    def __init__(self, reason: str, *, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class InvalidSignal(Exception):
    """The signal is refused: its sender gets a 400 with this message, and nothing is stored."""


class UnknownAttribute(Exception):
    """The resource has no such attribute. A message, if given, replaces the standard one."""
