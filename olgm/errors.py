"""The one exception that bad input raises."""


class OlgmError(ValueError):
    """Bad input. The message names the input, what is wrong with it and what to do."""
