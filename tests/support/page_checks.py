"""A visit to the service's page, in real Chromium."""

import json
import shutil

from playwright.sync_api import expect, sync_playwright

from sightread.imaging.loading import to_jpeg
from tests.support.pictures import sign

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
MARKUP = "<img src=x onerror=alert(1)>"
HAND_OVER = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], kind + ".jpg"));
    document.dispatchEvent(kind === "drop" ? new DragEvent(kind, {dataTransfer: data})
        : new ClipboardEvent(kind, {clipboardData: data}));
}"""


def check_page(url, token, width, folder):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        context = browser.new_context(
            viewport={"width": width, "height": 720},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page, fetched, errors = context.new_page(), [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(url)
        _choose_and_sign_in_by_keyboard(page, token)
        _hover_and_focus_link_words_and_outlines(page)
        page.screenshot(path=folder / "page.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        _copy_filter_and_download(page)
        _drop_paste_and_fail(page)
        _markup_in_a_reading_stays_text(page)
        assert all(address.removeprefix("blob:").startswith(url) for address in fetched)
        assert not errors


def _choose_and_sign_in_by_keyboard(page, token):
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        expect(page.get_by_text("Choose a photo")).to_be_focused()
        page.keyboard.press("Enter")
    chooser.value.set_files(
        {
            "name": f"{MARKUP}.jpg",
            "mimeType": "image/jpeg",
            "buffer": to_jpeg(sign("FRESH BREAD\nOpen daily")),
        }
    )
    expect(page.get_by_label("Access token")).to_be_focused()
    page.keyboard.type(token + "\n")
    expect(page.locator(".word")).to_have_text(["FRESH", "BREAD", "Open", "daily"])
    expect(page.locator("figcaption")).to_have_text(f"{MARKUP}.jpg")


def _hover_and_focus_link_words_and_outlines(page):
    page.locator("polygon").nth(2).hover()
    expect(page.locator(".word.linked")).to_have_text("Open")
    page.mouse.move(0, 0)
    page.get_by_text("Download JSON").focus()
    page.keyboard.press("Tab")
    expect(page.locator("polygon").first).to_have_class("linked")


def _copy_filter_and_download(page):
    page.get_by_text("Copy as text").press("Enter")
    expect(page.get_by_role("status").first).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "FRESH BREAD\nOpen daily"
    with page.expect_download() as download:
        page.get_by_text("Download JSON").press("Enter")
    confidences = [
        word["confidence"] for word in json.loads(download.value.path().read_text())["instances"]
    ]
    assert len(confidences) == 4
    page.get_by_role("slider").press("End")
    expect(page.locator("polygon")).to_have_count(confidences.count(1))
    page.get_by_role("slider").press("Home")


def _drop_paste_and_fail(page):
    for kind in ("drop", "paste"):
        page.evaluate(HAND_OVER, [kind, list(to_jpeg(sign(kind.upper())))])
        expect(page.locator(".word")).to_have_text([kind.upper()])
    page.evaluate(HAND_OVER, ["drop", list(b"no photo")])
    expect(page.locator("#status")).to_contain_text("not an image")
    expect(page.locator("main")).to_be_hidden()


def _markup_in_a_reading_stays_text(page):
    """No reader can be made to read this much markup on demand, so one reply is altered."""

    def alter(route):
        record = route.fetch().json()
        record["instances"][0]["text"] = MARKUP
        route.fulfill(json=record)

    page.route("**/v1/spot*", alter)
    page.evaluate(HAND_OVER, ["drop", list(to_jpeg(sign("EXIT")))])
    expect(page.locator(".word")).to_have_text([MARKUP])
    assert page.locator("img").count() == 0
