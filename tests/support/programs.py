"""Tests that need a program which may not be installed."""

import os

import pytest


def unavailable(reason):
    """Skip, unless every test must run."""
    (pytest.fail if os.environ.get("FEATURIZERS_TEST_REQUIRE_ALL") else pytest.skip)(reason)
