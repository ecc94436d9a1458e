"""The one error that dvae raises on purpose."""


class DvaeError(ValueError):
    """A problem that the user can mend.

    The message names the file, the place, the cause and the remedy. Commands print it
    without a traceback.
    """
