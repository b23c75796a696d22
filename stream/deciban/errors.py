"""The errors that a user can act on. Each message is one line that names the cause."""


class DecibanError(Exception):
    """The command prints the message, without a traceback, and exits non-zero."""


class StoredDataError(DecibanError, ValueError):
    """A model file or stored state is damaged, is from a newer release, or does not fit."""
