"""Failures that the command line reports in a sentence, with no traceback."""


class StokerError(Exception):
    """The message is written for the person at the terminal."""
