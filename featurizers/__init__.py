"""Fit a feature pipeline once and get the same features everywhere."""

from .api import fit, load
from .errors import FeaturizerError
from .evaluation import evaluate
from .featurizer import Featurizer
from .notices import FeaturizerWarning

__all__ = ["Featurizer", "FeaturizerError", "FeaturizerWarning", "evaluate", "fit", "load"]
