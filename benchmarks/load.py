"""A minute of one-row requests from wrk, alone and then beside large work: errors, latency and memory."""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from . import workload
from .harness import markdown
from .processes import Server
from .service import ARROW_BOTH_WAYS, TRANSFORM, as_arrow, as_records, fitted_service

SECONDS = 60
CONNECTIONS = 8
_MEMORY_AT = (0.25, 0.5, 1.0)  # shares of the run


def _wrk(server: Server, script: Path, label: str, beside: dict[str, Callable[[], object]]) -> list[str]:
    end = time.monotonic() + SECONDS

    def repeat(work: Callable[[], object]) -> int:
        done = 0
        while time.monotonic() < end:
            work()
            done += 1
        return done

    headers = [part for name, value in server.headers.items() for part in ("-H", f"{name}: {value}")]
    url = f"http://127.0.0.1:{server.port}{TRANSFORM}"
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{SECONDS}s",
        "--latency",
        "-s",
        str(script),
        *headers,
        url,
    ]
    with ThreadPoolExecutor() as pool:
        counts = {name: pool.submit(repeat, work) for name, work in beside.items()}
        wrk = pool.submit(subprocess.run, command, check=True, capture_output=True, text=True)
        resident = []
        for share in _MEMORY_AT:
            time.sleep(max(end - SECONDS * (1 - share) - time.monotonic(), 0))
            resident.append(f"{psutil.Process(server.pid).memory_info().rss >> 20}")
    report = wrk.result().stdout

    def figure(pattern: str) -> str:
        return (
            re.search(pattern, report, re.MULTILINE)[1]
            .replace(".00us", "us")
            .replace("us", " µs")
            .replace("ms", " ms")
        )

    failures = "".join(line for line in report.splitlines() if "Non-2xx" in line or "Socket errors" in line)
    errors = sum(map(int, re.findall(r"\b\d+\b", failures)))
    label += "".join(f", {count.result()} {name}" for name, count in counts.items())
    rate = float(figure(r"^Requests/sec:\s+(\S+)"))
    return [
        label,
        f"{rate:,.0f}",
        figure(r"^\s+50%\s+(\S+)"),
        figure(r"^\s+99%\s+(\S+)"),
        str(errors),
        ", ".join(resident),
    ]


def report() -> str:
    if shutil.which("wrk") is None:
        return "The load test was not run: wrk is not installed."
    with fitted_service() as server, tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "post.lua"
        body = as_records(workload.make_table(1, seed=1)).decode()
        script.write_text(
            f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\nwrk.body = [==[{body}]==]\n'
        )
        dataset = server.upload(as_arrow(workload.make_table(1_000_000)))
        large = workload.make_table(100_000, seed=1)
        fitter, sender = server.another_connection(), server.another_connection()
        lines = [_wrk(server, script, "Alone", {})]
        for form, rows, headers in [
            ("Arrow", as_arrow(large), ARROW_BOTH_WAYS),
            ("JSON", as_records(large), {}),
        ]:
            beside = {
                "fits of 1M rows": lambda: fitter.fit("large", dataset=dataset, steps=workload.STEPS),
                f"transforms of 100,000 rows as {form}": partial(sender.post, TRANSFORM, rows, headers),
            }
            lines.append(_wrk(server, script, "With large work", beside))
    return markdown(
        ["Load", "Requests a second", "p50", "p99", "Errors", "Serving process at 15, 30, 60 s (MiB)"], lines
    )


if __name__ == "__main__":
    print(report())
