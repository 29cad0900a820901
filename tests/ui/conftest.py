import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import unavailable

PATIENCE = 60_000  # milliseconds
# Without these, Chromium calls its maker's servers at every start.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def open_page(server):
    """`with open_page(url) as page`. Leaving it fails on a console error or a request to anywhere else.

    `page.asked` lists the questions that the page put. They are answered with `page.agrees`.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        unavailable("Chromium is not on PATH. On Debian: apt-get install chromium")
    expect.set_options(timeout=PATIENCE)

    @contextmanager
    def opened(url, refusals=()):
        with context.new_page() as page:
            errors, requests = [], []
            forgotten = {"origin": server.url, "storageTypes": "local_storage"}
            context.new_cdp_session(page).send("Storage.clearDataForOrigin", forgotten)
            page.set_default_timeout(PATIENCE)
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("request", lambda request: requests.append(request.url))
            page.asked, page.agrees = [], True

            def answer(dialog):
                page.asked.append(dialog.message)
                dialog.accept() if page.agrees else dialog.dismiss()

            page.on("dialog", answer)
            yield page
            # Chromium logs each refused call, so a test says which statuses or network errors it provokes.
            provoked = [each if isinstance(each, str) else f"status of {each} " for each in refusals]
            assert [each for each in errors if not any(part in each for part in provoked)] == []
            assert [
                each for each in requests if not each.startswith((f"{url}/", "data:", f"blob:{url}"))
            ] == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        # A window and a cache for each test would be slow. The proxy's tests sign their own certificate.
        context = browser.new_context(base_url=server.url, ignore_https_errors=True)
        context.new_page()  # keeps the window open
        yield opened
        browser.close()
