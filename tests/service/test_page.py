"""The service's page, in real browsers."""

import json
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from sightread import Instance
from sightread.imaging.loading import load_photo, resized, to_jpeg
from tests.support.browsers import MARKUP, launched, new_page
from tests.support.pictures import box, oriented, saved, sign
from tests.support.services import serving_without_ray

pytestmark = pytest.mark.browser

TOKEN = "a-secret"
DROP = """(files) => {
    const data = new DataTransfer();
    for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
    document.dispatchEvent(new DragEvent("drop", {dataTransfer: data}));
}"""


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture(scope="module")
def service(fast):
    with serving_without_ray(fast) as running:
        yield running


@pytest.fixture(scope="module")
def tab(browser):
    return new_page(browser, 390)


@pytest.fixture
def page(tab, service):
    """The page at a phone's width. It may raise no error, and load nothing from elsewhere."""
    address, errors = str(service.base_url), []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "request": lambda sent: (
            sent.url.startswith((address[:16], "data:", "blob:")) or errors.append(sent.url)
        ),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.goto(address)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.unroute_all()
    # Playwright adds a style for a screenshot, which Firefox reports as blocked.
    assert [error for error in errors if "blocked an inline style" not in str(error)] == []


def only_in_chromium(page, why):
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip(why)


def drop(page, **files):
    page.evaluate(DROP, [[name, list(content)] for name, content in files.items()])


def status(page):
    return page.get_by_role("status")


def word(text, index=0, confidence=0.9, script=None):
    """One of a grid of small words, four to a line."""
    left, top = 20 + 75 * (index % 4), 4 + 6 * (index // 4)
    polygon, confidence = box(left, top, left + 30, top + 4).tolist(), confidence if text else None
    fields = {"text": text, "confidence": confidence, "script": script, "line": index // 4}
    return Instance(polygon=polygon, detection_score=1, **fields).model_dump(mode="json")


def show(page, service, words):
    """No reader gives such words on demand, so they replace those of a real reply."""
    reply = service.post("/v1/spot?preview=true", content=to_jpeg(sign("EXIT"))).json()
    page.route("**/v1/spot*", lambda route: route.fulfill(json=reply | {"instances": words}))
    drop(page, photo=b"x")
    expect(page.locator(".word")).to_have_count(len(words))


def test_a_wrong_token_is_said_and_cleared_and_the_right_one_reads_the_photo(page, fast):
    with serving_without_ray(fast, TOKEN) as guarded:
        page.goto(str(guarded.base_url))
        page.keyboard.press("Tab")
        expect(page.get_by_text("Choose photos")).to_be_focused()
        drop(page, **{f"{MARKUP}.jpg": to_jpeg(sign("FRESH BREAD\nOpen daily"))})
        for said, typed in (
            ("needs its access token", "guess"),
            ("is wrong", f"“{TOKEN}”"),
            ("character “", TOKEN),
        ):
            expect(status(page)).to_contain_text(said)
            expect(page.get_by_label("Access token")).to_be_focused()
            page.keyboard.type(typed)
            page.keyboard.press("Enter")
        expect(page.locator(".word")).to_have_text(["FRESH", "BREAD", "Open", "daily"])
        expect(page.locator("#name")).to_have_text(f"{MARKUP}.jpg")
        page.goto("about:blank")


def test_every_dropped_photo_can_be_seen_as_the_service_read_it(page):
    plain = sign("EXIT", ground="gold")
    files = {
        "a.heic": saved(plain, "heif"),
        "b.tif": saved(sign("OPEN"), "tiff", compression="tiff_lzw"),
        "c.jp2": saved(sign("SALE", ground="pink"), "jpeg2000"),
        "d.webp": oriented(plain, "webp", 6),
        "e.png": saved(sign("LOGO", ground=(0, 0, 0, 0), mode="RGBA"), "png"),
    }
    drop(page, **files)
    for number, (name, content) in enumerate(files.items(), 1):
        page.get_by_label("Photo", exact=True).select_option(label=f"{number} of 5: {name}")
        expect(page.locator("#name")).to_have_text(name)
        page.get_by_label("Outlines").uncheck()
        shot = page.screenshot(clip=page.locator("#photo").bounding_box())
        seen = resized(np.asarray(Image.open(BytesIO(shot)).convert("RGB")), plain.size)
        assert np.abs(seen.astype(int) - load_photo(content)).mean() < 5, name


def test_nothing_passes_behind_the_photo_and_a_reading_shows_by_its_outline(page, service):
    show(page, service, [word(f"word{index}", index) for index in range(80)])
    page.locator(".word").last.focus()
    figure, words = (page.locator(name).bounding_box() for name in ("figure", "section"))
    assert figure["y"] + figure["height"] <= words["y"] < 720 - 200
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 390]
    expect(page.locator("polygon").last).to_have_class("linked")

    expect(page.locator(".word").nth(5)).not_to_be_in_viewport()
    (outline := page.locator("polygon").nth(5)).hover()
    expect(page.get_by_role("tooltip")).to_have_text("word5")
    assert abs(page.get_by_role("tooltip").bounding_box()["y"] - outline.bounding_box()["y"]) < 40

    page.locator(".word").first.focus()
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_text("Download JSON")).to_be_focused()
    expect(page.get_by_text("Download JSON")).to_be_in_viewport(ratio=0.9)


def test_the_photo_zooms_and_pans_and_its_outlines_can_be_hidden(page, service):
    show(page, service, [word("small")])
    photo, view = page.locator("#photo"), page.locator("#stage").bounding_box()
    fitted = photo.bounding_box()
    page.get_by_label("Zoom in").click()
    zoomed = photo.bounding_box()
    assert zoomed["width"] == pytest.approx(2 * fitted["width"], abs=1)
    page.mouse.move(200, middle := view["y"] + view["height"] / 2)
    page.mouse.down()
    page.mouse.move(150, middle)
    page.mouse.up()
    assert photo.bounding_box()["x"] == pytest.approx(zoomed["x"] - 50, abs=1)
    expect(page.locator("polygon")).not_to_be_in_viewport()
    page.locator(".word").focus()
    expect(page.locator("polygon")).to_be_in_viewport()
    page.get_by_text("Fit").click()
    assert photo.bounding_box() == pytest.approx(fitted, abs=1)
    page.get_by_label("Outlines").uncheck()
    expect(page.locator("polygon")).to_have_css("stroke", "none")


def test_the_slider_agrees_with_the_labels_and_unread_words_stay(page, service):
    words = [word("under", 0, 0.897), word(MARKUP, 1, 0.9), word(None, 2)]
    show(page, service, words + [word(None, index, script="Arabic") for index in (3, 4)])
    expect(page.locator(".word").first).to_have_attribute("data-confidence", "0.89")
    page.get_by_role("slider", name="Confidence at least").fill("0.9")
    expect(page.locator(".word")).to_have_text([MARKUP, "(unread)", *["(unread, Arabic)"] * 2])
    expect(status(page)).to_contain_text("1 of 2 words. 3 unread: 2 Arabic, 1 of unknown script.")
    expect(status(page)).to_contain_text("multilingual")
    assert page.locator("img").count() == 0
    page.get_by_text("Copy as text").click()
    expect(status(page)).to_have_text("Copied 1 word, without 3 unread.")
    page.get_by_role("slider").press("End")
    page.get_by_text("Copy as text").click()
    expect(status(page)).to_contain_text("Nothing was copied")


def test_a_pasted_photos_words_are_copied_and_downloaded(page):
    only_in_chromium(page, "it reads the clipboard through Chromium's permissions")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    paste = DROP.replace(
        'DragEvent("drop", {dataTransfer', 'ClipboardEvent("paste", {clipboardData'
    )
    page.evaluate(paste, [["a.jpg", list(to_jpeg(sign("FRESH BREAD\nOpen daily")))]])
    expect(status(page)).to_have_text("4 words.")
    page.get_by_text("Copy as text").press("Enter")
    expect(status(page)).to_have_text("Copied 4 words.")
    assert page.evaluate("navigator.clipboard.readText()") == "FRESH BREAD\nOpen daily"
    with page.expect_download() as download:
        page.get_by_text("Download JSON").press("Enter")
    record = json.loads(download.value.path().read_text())
    assert (len(record["instances"]), "preview" in record) == (4, False)


def test_a_failure_names_its_cause_and_a_passing_one_can_be_tried_again(page):
    drop(page, notes=b"no photo")
    expect(status(page)).to_contain_text("not an image")
    expect(page.locator("main")).to_be_hidden()
    for code, cause in ((413, "larger than a proxy"), (502, "cannot reach the service")):
        page.route(
            "**/v1/spot*", lambda route, _, code=code: route.fulfill(status=code, body="<h1>")
        )
        drop(page, photo=to_jpeg(sign("EXIT")))
        expect(status(page)).to_contain_text(cause)
        page.unroute_all()
    page.get_by_text("Try again").click()
    expect(page.locator(".word")).to_have_text(["EXIT"])


def test_a_dropped_folder_is_called_a_folder(page, tmp_path):
    only_in_chromium(page, "only Chromium's protocol can drop what is on the disk")
    session, data = (
        page.context.new_cdp_session(page),
        {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1},
    )
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 300, "data": data})
    expect(status(page)).to_contain_text("is a folder. Open it")
