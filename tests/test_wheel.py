"""What gets installed."""

import os
import shutil
import subprocess
import sys
import zipfile

from tests.support.server import Server
from tests.support.tables import EXAMPLES, ROOT

INSTALLED_AS = {
    "featurizers": "featurizers",
    "app": "featurizers_server",
    "migrations": "featurizers_server/migrations",
}


def test_the_wheel_is_whole_and_does_the_main_job_beside_a_users_own_app(tmp_path):
    source, site, expected = tmp_path / "source", tmp_path / "site", set()
    for folder, package in INSTALLED_AS.items():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
        files = (path for path in (source / folder).rglob("*") if path.is_file())
        expected |= {f"{package}/{path.relative_to(source / folder)}" for path in files}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    backend = tmp_path / "backend"
    (backend / "app").mkdir(parents=True)
    (backend / "app" / "__init__.py").write_text("raise SystemExit('the user\\'s app was imported')")
    environment = {"PYTHONPATH": os.pathsep.join(map(str, [site, backend]))}
    where = [sys.executable, "-c", "import featurizers_server; print(featurizers_server.__file__)"]
    assert subprocess.check_output(where, env=os.environ | environment, cwd=backend, text=True).startswith(
        str(site)
    )
    with Server(backend, env=environment) as server:
        wine = {"files": {"file": (EXAMPLES / "wine.csv").read_bytes()}, "data": {"target": "cultivar"}}
        assert server.http.post("/v1/featurizers/wine/fit", **wine).status_code == 201
        reply = server.http.post(
            "/v1/featurizers/wine@1/transform", content=(EXAMPLES / "rows.json").read_bytes()
        )
        assert [len(row) for row in reply.json()["data"]] == [13, 13]
