"""examples/lifecycle, which itself stops if a served prediction differs from the training-time one."""

import subprocess
import sys

from tests.support.tables import EXAMPLES


def test_the_example_serves_its_training_time_predictions_at_every_stage(server, client):
    program = [sys.executable, "-B", EXAMPLES / "lifecycle" / "run.py", server.url]
    lines = subprocess.run(
        program, check=True, stdout=subprocess.PIPE, text=True, timeout=300
    ).stdout.splitlines()
    stages = [line.partition(" serves ")[0] for line in lines]
    assert stages == ["Released: churn@1", "Refitted: churn@1", "Promoted: churn@2", "Rolled back: churn@1"]
    # The same names with other meanings: a backend that mixed the versions up would not have passed.
    first, second = client.get("churn@1"), client.get("churn@2")
    assert first.feature_names == second.feature_names
    assert first.fingerprint != second.fingerprint
