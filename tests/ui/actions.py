"""What several tests of the pages do."""

from playwright.sync_api import expect


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def csv_file(content):
    return {"name": "rows.csv", "mimeType": "text/csv", "buffer": content.encode()}


def store(server, content, **options):
    return server.http.post("/v1/datasets", content=content, params=options).raise_for_status().json()["id"]


def fit_rows(server, name, rows, **spec):
    return (
        server.http.post(f"/v1/featurizers/{name}/fit", json={"rows": rows, **spec}).raise_for_status().json()
    )


def expect_features(page, names):
    """In the editor's preview, once it is up to date."""
    expect(page.locator("[data-preview]:not([aria-busy]) td.name")).to_have_text(names)
