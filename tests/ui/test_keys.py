"""The pages of a service that has keys."""

import re
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from tests.support.server import Server
from tests.ui.actions import press

KEY = "a-long-key-for-the-browser-test"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), env={"FEATURIZERS_API_KEY": KEY}) as running:
        yield running


def new_key(server, name, scope):
    return server.run("keys", "create", name, "--scope", scope).stdout.strip()


def answer_prompts(page, passwords):
    """Stands in for the person at the browser's own sign-in prompt, who cancels once out of passwords."""
    devtools = page.context.new_cdp_session(page)

    def answer(event):
        given = (
            {"response": "ProvideCredentials", "username": "", "password": passwords[0]}
            if passwords
            else None
        )
        del passwords[:1]
        reply = {
            "requestId": event["requestId"],
            "authChallengeResponse": given or {"response": "CancelAuth"},
        }
        devtools.send("Fetch.continueWithAuth", reply)

    def go_on(event):
        with suppress(Error):  # the page has moved on, and dropped the request
            devtools.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    devtools.on("Fetch.authRequired", answer)
    devtools.on("Fetch.requestPaused", go_on)
    devtools.send("Fetch.enable", {"handleAuthRequests": True})


def test_a_wrong_key_a_write_key_and_a_change_to_a_read_key(keyed, open_page):
    passwords = ["not-the-key"]
    with open_page(keyed.url, refusals=[401, 403]) as page:
        answer_prompts(page, passwords)
        page.goto(f"{keyed.url}/ui")
        expect(page.get_by_role("heading")).to_have_text("This key does not work")
        passwords.append(KEY)
        page.get_by_role("link", name="Enter a key").click()
        expect(page.get_by_role("heading")).to_have_text("No featurizers yet")
        expect(page.locator(".key")).to_contain_text("Key FEATURIZERS_API_KEY write")
        page.wait_for_load_state()
        press(page, "Fit the example")
        page.wait_for_url("**/ui/featurizers/example@1")
        expect(page.locator("#try pre")).to_contain_text("Bearer $FEATURIZERS_API_KEY")
        assert KEY not in page.content() and page.context.cookies() == []
        press(page, "Promote")
        expect(page.locator("header .tag.accent")).to_have_text("production")
        dataset = page.get_by_role("link", name="wine.csv").get_attribute("href")

        passwords.append(new_key(keyed, "analyst", "read"))
        page.get_by_role("link", name="Change key").click()
        expect(page.locator(".key")).to_contain_text("Key analyst read")
        changes = re.compile("Fit|Promote|Delete|Roll back|Cancel|valuat|Add|Remove")
        for path in (
            "",
            "/datasets",
            "/evaluations",
            "/jobs",
            "/featurizers/example",
            "/featurizers/example@1",
        ):
            page.goto(f"{keyed.url}/ui{path}")
            expect(page.locator("main").locator("button, .button").filter(has_text=changes)).to_have_count(0)
        press(page, "Transform")
        expect(page.locator("#try td").first).to_be_visible()
        page.get_by_role("link", name="wine.csv").click()
        page.wait_for_url(f"**{dataset}")
        expect(page.get_by_role("cell", name="alcohol")).to_be_visible()
        expect(page.locator("main").locator("button, input, select")).to_have_count(0)


def test_each_page_needs_its_scope(keyed):
    for path in ("/ui", "/ui/datasets", "/ui/featurizers/example@1", "/ui/static/main.js", "/ui/key"):
        assert keyed.http.get(path).status_code == 401
    assert keyed.http.get("/ui", headers={"accept": "application/json"}).json()["code"] == "unauthenticated"
    weak = {"authorization": f"Bearer {new_key(keyed, 'backend', 'transform')}"}
    for call, scope in [
        ("GET /ui/featurizers/example@1", "read"),
        ("POST /ui/featurizers/example@1/drift", "read"),
        ("POST /ui/featurizers/example@1/row", "read"),
        ("POST /ui/datasets/1/preview", "write"),
        ("POST /ui/datasets/1/reading", "write"),
    ]:
        refused = keyed.http.request(*call.split(), headers=weak)
        assert refused.status_code == 403
        assert f"{scope} scope" in refused.text and "Change key" in refused.text
