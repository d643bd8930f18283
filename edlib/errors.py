"""The error that edlib raises for anything its user can put right."""


class InputError(ValueError):
    """A bad file, image or parameter. The message names it and says what is wrong."""
