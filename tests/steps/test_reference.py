"""The step reference and the guide keep up with the kinds."""

import runpy

from featurizers.steps import kind_names
from tests.support.tables import ROOT

DOCS = ROOT / "docs"


def test_the_reference_is_what_the_classes_give():
    fresh = runpy.run_path(DOCS / "generate_steps.py")["render"]()
    is_current = (DOCS / "steps.md").read_text(
        encoding="utf-8"
    ) == fresh  # keeps pytest from printing both pages
    assert is_current, "docs/steps.md is stale. Run: python docs/generate_steps.py"
    assert [kind for kind in kind_names() if f"\n### {kind}\n" not in fresh] == []


def test_the_guide_places_every_kind():
    guide = (DOCS / "choosing-steps.md").read_text(encoding="utf-8")
    assert [kind for kind in kind_names() if f"`{kind}`" not in guide] == []
