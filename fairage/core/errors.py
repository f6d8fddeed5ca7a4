"""The error that users are meant to read."""


class FairageError(Exception):
    """Bad input, a bad setting or a missing model. The message names the cause and the fix."""
