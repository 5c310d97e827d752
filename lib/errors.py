"""The one error that means "fix your input" rather than "this is a bug"."""


class InputError(ValueError):
    """A table, parameter or file that cannot be used; the message names the cause."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback, which would only bury the message.
        return [f"InputError: {self}"]
