"""The exceptions that callers are meant to catch."""


class UserError(Exception):
    """Something that the user can mend. The message names the file, the cause and the remedy."""


class Cancelled(Exception):
    """The work was cancelled through its Progress."""
