"""The errors that users are meant to read."""


class FairageError(Exception):
    """Bad input, a bad setting or a missing model. The message names the cause and the fix."""


class PassingFault(FairageError):
    """A server that does not answer, or the like: the same run may work a little later."""
