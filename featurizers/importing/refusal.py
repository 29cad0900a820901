"""How an import says no."""

from ..errors import FeaturizerError


class CannotImport(FeaturizerError):
    """A version cannot give the fitted object's features exactly."""

    code = "cannot_import"


class Unsupported(Exception):
    """The message completes "The transformer cannot be imported, because ..."."""
