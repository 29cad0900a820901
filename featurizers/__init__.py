"""Fit a feature pipeline once and get the same features everywhere."""

from .errors import FeaturizerError
from .notices import FeaturizerWarning

__all__ = ["FeaturizerError", "FeaturizerWarning"]
