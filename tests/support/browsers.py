"""Debian's Chromium and Firefox, driven by Playwright."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def launched(program):
    """`chromium` or `firefox-esr`. The test is skipped if that is not installed."""
    if not (path := shutil.which(program)):
        pytest.skip(f"{program} is not on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        if program == "chromium":
            yield playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)
        else:
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")


def new_page(browser, width, height=720):
    return browser.new_page(viewport={"width": width, "height": height})
