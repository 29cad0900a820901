"""The service under a path prefix, behind a real nginx with nothing but `proxy_pass`."""

import shutil
import ssl
import subprocess
from contextlib import suppress

import httpx
import pytest
from featurizers_server.base.settings import Settings
from playwright.sync_api import expect
from pydantic import ValidationError

from featurizers.client import Client
from tests.support.calls import ASYNC, ROWS, SPEC, STEPS, answered, refused
from tests.support.programs import unavailable
from tests.support.server import Server, free_port, unique, wait_for
from tests.ui.actions import press
from tests.ui.conftest import open_page  # noqa: F401

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path a; uwsgi_temp_path b; scgi_temp_path c;
    server {{
        listen 127.0.0.1:{keeping};
        location /ml/features {{ proxy_pass {upstream}; }}
    }}
    server {{
        listen 127.0.0.1:{stripping} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location /ml/features/ {{ proxy_pass {upstream}/; }}
    }}
}}
"""
PREFIX = "/ml/features"


@pytest.fixture(scope="module")
def proxies(tmp_path_factory):
    """Clients of two addresses: `keeping` passes the prefix on, and `stripping` takes it off and speaks HTTPS."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if nginx is None:
        unavailable("nginx is not installed. On Debian: apt-get install nginx-light")
    folder, ports = tmp_path_factory.mktemp("proxy"), {"keeping": free_port(), "stripping": free_port()}
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    subprocess.run(
        [*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    trust = ssl.create_default_context(cafile=folder / "cert.pem")
    with (
        Server(folder, "--root-path", f"{PREFIX}/", "--allowed-host", "features.example") as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{ports['keeping']}{PREFIX}", trust_env=False, timeout=120
        ) as keeping,
        httpx.Client(
            base_url=f"https://127.0.0.1:{ports['stripping']}{PREFIX}",
            trust_env=False,
            timeout=120,
            verify=trust,
        ) as stripping,
    ):
        (folder / "nginx.conf").write_text(CONFIGURATION.format(upstream=server.url, **ports))
        process = subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])

        def ready():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return keeping.get("/readyz").is_success

        try:
            wait_for(ready)
            answered(keeping.post("/v1/featurizers/people/fit", json=SPEC), 201)
            yield {"keeping": keeping, "stripping": stripping}
        finally:
            process.terminate()
            process.wait()


@pytest.fixture(params=["keeping", "stripping"])
def http(proxies, request):
    return proxies[request.param]


def test_redirects_keep_the_scheme_the_host_and_the_prefix(http):
    for path in ("/", "/docs/"):
        page = http.get(path, follow_redirects=True)
        assert (page.status_code, str(page.url)) == (200, f"{http.base_url}docs")
    assert answered(http.get("/openapi.json"))["servers"] == [{"url": PREFIX}]


def test_the_api_gives_addresses_that_can_be_followed(http):
    accepted = http.post("/v1/featurizers/later/fit", json=SPEC, headers=ASYNC)
    assert answered(http.get(accepted.url.join(accepted.headers["location"])))["id"] == accepted.json()["id"]
    for _ in range(3):
        assert answered(http.post("/v1/featurizers/people@1/transform", json=ROWS[1:2]))["data"] == [
            [0.25, 0, 1]
        ]
    assert list(answered(http.get("/v2/models/nobody@1"), 404)) == ["error"]


def test_the_python_client(proxies):
    with Client(str(proxies["keeping"].base_url)) as client:
        assert client.fit("by-client", ROWS, steps=STEPS).transform(ROWS[1:2]).tolist() == [[0.25, 0, 1]]


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"origin": "https://ours.example", "sec-fetch-site": "same-origin"}, True),
        ({"origin": "http://features.example"}, True),
        ({"origin": "http://features.example:8080"}, False),
        ({"origin": "http://features.example", "sec-fetch-site": "cross-site"}, False),
        ({"origin": "https://blog.ours.example", "sec-fetch-site": "same-site"}, False),
        ({"origin": "http://other.example", "x-forwarded-host": "other.example"}, False),
        ({"origin": "null"}, False),
    ],
)
def test_only_its_own_pages_pass_the_guard(proxies, headers, allowed):
    reply = proxies["keeping"].post("/v1/featurizers/people@1/transform", json=ROWS, headers=headers)
    answered(reply) if allowed else refused(reply, 403, "forbidden_origin")


def test_the_pages_buttons_work(http, open_page):  # noqa: F811
    url, name = str(http.base_url).rstrip("/"), unique()
    for _ in range(2):
        answered(http.post(f"/v1/featurizers/{name}/fit", json=SPEC), 201)
    with open_page(url) as page:
        page.goto(f"{url}/ui/")
        page.get_by_role("link", name=name).first.click()
        page.wait_for_url(f"{url}/ui/featurizers/{name}")
        page.goto(f"{url}/ui/featurizers/{name}@1")
        page.locator("#try").get_by_label("age").fill("30")
        press(page, "Transform")
        expect(page.locator("#try td.number").first).to_have_text("0.25")
        assert f"{url}/v1/featurizers/{name}@1/transform" in page.locator("#try pre").inner_text()
        press(page, "Promote")
        expect(page.locator(".tag", has_text="production")).to_be_visible()
    assert answered(http.get(f"/v1/featurizers/{name}@production"))["version"] == 1


def test_a_browser_calls_through_the_proxy_and_another_site_cannot(proxies, server, open_page):  # noqa: F811
    url = str(proxies["stripping"].base_url).rstrip("/")
    with open_page(url) as page:
        page.goto(f"{url}/docs")
        page.click("[id$=-transform] button")
        page.click("text=Try it out")
        page.fill("[data-param-name=ref] input", "people@1")
        with page.expect_response("**/transform*") as reply:
            page.click("button.execute")
        assert reply.value.status == 200
    target = f"{proxies['keeping'].base_url}v1/datasets"
    with open_page("http:/", refusals=[403, 404]) as page:
        page.goto(f"{server.url}/docs")
        with page.expect_response(target) as reply:
            page.evaluate(
                "url => fetch(url, {method: 'POST', mode: 'no-cors', body: 'a\\n1'}).catch(() => {})", target
            )
        assert reply.value.status == 403


@pytest.mark.parametrize("prefix", ["/v1", "/ui/x", "https://ours.example/ml", "/a b", "/a/../b", "/a//b"])
def test_a_prefix_that_cannot_work_is_refused(prefix):
    with pytest.raises(ValidationError, match="root_path"):
        Settings(root_path=prefix)
