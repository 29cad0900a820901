"""Fit a feature pipeline once and get the same features everywhere."""

from .api import fit, load
from .core.notices import FeaturizerWarning
from .errors import FeaturizerError
from .evaluation import evaluate
from .featurizer import Featurizer
from .importing import from_sklearn

__all__ = ["Featurizer", "FeaturizerError", "FeaturizerWarning", "evaluate", "fit", "from_sklearn", "load"]
