"""The whole life of a featurizer and its model: fit, train, serve, refit, promote, roll back.

Start the service, then run `python examples/lifecycle/run.py [URL]`.
"""

import csv
import os
import socket
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn
from backend import create_backend
from train import train

from featurizers.client import Client

NAME = "churn"
CUSTOMERS = Path(__file__).parents[1] / "customers.csv"


@contextmanager
def running(app):
    """Serves an app on a free port of this machine, and gives a client of it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def check(event, backend, rows, featurizer, at_training):
    """Stops the run unless the backend predicts exactly what the model did in training."""
    unlabelled = [{key: cell for key, cell in row.items() if key != "outcome"} for row in rows]
    reply = backend.post("/predict", json=unlabelled).raise_for_status().json()
    if (reply["featurizer"], reply["probabilities"]) != (featurizer.ref, at_training.tolist()):
        sys.exit(f"{event}: {reply['featurizer']} does not predict what {featurizer.ref} did in training.")
    print(f"{event}: {featurizer.ref} serves its {len(rows)} training-time predictions exactly")


def main(url):
    with CUSTOMERS.open(newline="") as file:
        this_year = [row for row in csv.DictReader(file) if row["outcome"]]
    last_year = this_year[:160]
    key = os.environ.get("FEATURIZERS_API_KEY")
    with (
        Client(url, key) as client,
        httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"} if key else {}) as service,
        tempfile.TemporaryDirectory() as folder,
        running(create_backend(service, f"{NAME}@production", Path(folder))) as backend,
    ):
        first, first_predictions = train(client, NAME, last_year, Path(folder))
        client.set_alias(NAME, "production", first.version)
        check("Released", backend, last_year, first, first_predictions)

        second, second_predictions = train(client, NAME, this_year, Path(folder), refit=first.ref)
        check("Refitted", backend, last_year, first, first_predictions)

        client.set_alias(NAME, "production", second.version, expected_version=first.version)
        check("Promoted", backend, this_year, second, second_predictions)

        client.rollback(NAME, "production", expected_version=second.version)
        check("Rolled back", backend, last_year, first, first_predictions)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("FEATURIZERS_URL", "http://localhost:8000"))
