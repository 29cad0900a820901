"""Odd names and levels, values on an edge or outside a domain, and the options that take a value."""

import pytest

from tests.export.cases import CASES
from tests.support.runtimes import assert_exported

pytestmark = pytest.mark.xdist_group("exports")


@pytest.mark.parametrize("name", CASES)
def test_the_export_gives_our_values(runtime, name):
    assert_exported(runtime, *CASES[name]())
