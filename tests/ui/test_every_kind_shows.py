"""A version's page can be made whatever its steps learned."""

import pytest
from featurizers_server.db.keys import Caller
from featurizers_server.db.versions import StoredVersion
from featurizers_server.ui.rendering import Viewer
from featurizers_server.ui.views.heatmap import heatmap_view
from featurizers_server.ui.views.version import version_view

import featurizers
from tests.support.kinds import example_pipelines
from tests.support.tables import customers

ODD_ROWS = [
    {"huge": 1.7e308, "tiny": 5e-324, "same": 0.1, "yes": True, "": "a"},
    {"huge": -1.7e308, "tiny": None, "same": 0.1, "yes": True, "": None},
]
CASES = {kind: (customers()[:120], steps, "outcome") for kind, steps in example_pipelines().items()}
CASES["odd values"] = ODD_ROWS, [{"kind": "passthrough"}], None


@pytest.mark.parametrize(("rows", "steps", "target"), CASES.values(), ids=CASES)
def test_the_page_has_each_step_and_column(rows, steps, target):
    runtime = featurizers.fit(rows, steps, target)._runtime
    stored = StoredVersion(runtime.fingerprint, "name", 1, runtime.fingerprint, None, 0.0, None)
    view = version_view(stored.id, runtime, {})
    text = Viewer("", Caller(None, "read")).html("version.html", stored=stored, hints={}, aliases={}, **view)
    assert f"<strong>{steps[0]['kind']}</strong>" in text
    assert text.count('aria-label="Training values of') == len(runtime.version.inputs)
    shades = heatmap_view(runtime, runtime.reader.open(rows), "")["chart"]["shades"]
    assert {shade for row in shades for shade in row} <= {None, 0, 0.2, 0.4, 0.6, 0.8, 1}
