"""Errors that are the user's to fix."""


class TeachselError(Exception):
    """A mistake in the input or the settings. The message names the cause and the remedy."""
