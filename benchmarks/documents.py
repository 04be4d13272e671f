"""The share of words read exactly on a page, a receipt and a screenshot that Chromium renders.

A word counts when it is in its place with its own case and punctuation. Nothing here comes from
`synth`. usage: python benchmarks/documents.py FOLDER [--config NAME]
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import shapely
from playwright.sync_api import sync_playwright

from sightread import Spotter
from sightread.datasets.labelled import open_dataset
from sightread.datasets.polygon_files import format_labels
from sightread.datasets.scenes import Label

LICENCE = (Path(__file__).parents[1] / "LICENSE").read_text("utf-8").split("\n\n")
GOODS = [
    *[("2 x Whole Milk 1L", "2.58"), ("Sourdough Bread", "3.49"), ("Bananas 1.2kg", "1.87")],
    *[("Free Range Eggs (12)", "4.15"), ("Cheddar 400g", "5.60"), ("Olive Oil 500ml", "7.99")],
    *[("Tomatoes", "2.30"), ("Ground Coffee", "6.75"), ("Dish Soap", "1.95"), ("Rice 2kg", "4.40")],
    *[("SUBTOTAL", "41.08"), ("TAX 8%", "3.29"), ("TOTAL", "$44.37"), ("VISA 4821", "44.37")],
]
MAIL = [
    ("Accounts", "Invoice 20418 is ready to download", "09:41"),
    ("Build server", "Nightly tests passed on all three platforms", "08:15"),
    ("Library", "Your reserved books can be collected until Friday", "Yesterday"),
    ("Travel desk", "Booking confirmed: Lisbon, 14 March, seat 23C", "Yesterday"),
    ("Facilities", "The north entrance is closed for repairs this week", "Monday"),
    ("Newsletter", "Ten quick recipes for winter evenings", "12 Jan"),
    ("Support", "We have received your request and will reply soon", "11 Jan"),
    ("Calendar", "Reminder: quarterly planning starts at 10:30", "9 Jan"),
]
FOLDERS = ("Inbox", "Starred", "Sent", "Drafts", "Archive", "Spam", "Settings")


def _table(rows: list[tuple[str, ...]], cell: str) -> str:
    cells = ("".join(f"<td>{text}</td>" for text in row) for row in rows)
    style = f"<style>td {{{cell}}} td:last-child {{text-align: right}}</style>"
    return f"{style}<table width=100% cellspacing=0><tr>{'<tr>'.join(cells)}</table>"


DOCUMENTS = {  # width, height and HTML; the page is A4 at 150 dots an inch
    "page": (
        1240,
        1754,
        "<body style='margin: 130px; font: 23px/1.4 serif'><h1>Terms and Conditions</h1><p>"
        + "<p>".join(LICENCE[3:13]),
    ),
    "receipt": (
        576,
        900,
        "<body style='margin: 36px; font: 22px/1.4 monospace; background: #f6f3ec; color: #333'>"
        "<center><h2>CORNER MARKET</h2>128 High Street<br>Tel 555-0142<br>03/14/2025 17:26</center>"
        f"<hr>{_table(GOODS, '')}<hr><center>Thank you for shopping!</center>",
    ),
    "screenshot": (
        1366,
        768,
        "<body style='margin: 0; font: 15px sans-serif'>"
        "<div style='background: #1a56b0; color: white; padding: 16px; word-spacing: 24px'>"
        "File Edit View Message Tools Help</div><div style='display: flex'>"
        "<div style='background: #eef1f5; padding: 20px; width: 180px; line-height: 2.6'>"
        f"<button>New message</button><br>{'<br>'.join(FOLDERS)}</div>"
        "<div style='flex: 1; padding: 20px'><h2>All messages</h2>"
        f"{_table(MAIL, 'padding: 16px; border-bottom: 1px solid #ddd')}"
        "<p style='color: #666; font-size: 13px'>Last checked 2 minutes ago</div></div>",
    ),
}
QUIET = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
WORD_BOXES = """() => {
    const words = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode())
        for (const word of texts.currentNode.data.matchAll(/\\S+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const [box, wrapped] = range.getClientRects();
            if (box && box.bottom < innerHeight)
                words.push([wrapped ? null : word[0], box.left, box.top, box.right, box.bottom]);
        }
    return words;
}"""


def render(folder: Path) -> None:
    (folder / "labels").mkdir(parents=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for name, (width, height, html) in DOCUMENTS.items():
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_content(f"<!doctype html>{html}")
            page.screenshot(path=folder / f"images/{name}.png")
            labels = [
                Label(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]), text)
                for text, x0, y0, x1, y1 in page.evaluate(WORD_BOXES)
            ]
            (folder / f"labels/{name}.txt").write_text(format_labels(labels), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the documents are rendered here, if it is new")
    parser.add_argument("--config", default="default")
    given = parser.parse_args()
    if not given.folder.exists():
        render(given.folder)
    spotter = Spotter.load(given.config)
    for photo in open_dataset(given.folder):
        scene = photo.load()
        found = spotter.spot(scene.photo).instances
        centres = shapely.points([np.mean(word.polygon, axis=0) for word in found])
        truths, wrong = [label for label in scene.labels if label.text], []
        for truth in truths:
            inside = np.flatnonzero(shapely.Polygon(truth.polygon).contains(centres))
            if (read := " ".join(found[index].text or "" for index in inside)) != truth.text:
                wrong.append(f"{truth.text} > {read}")
        share = 1 - len(wrong) / len(truths)
        print(f"{photo.name}: {share:.1%} of {len(truths)} words, {len(found)} returned; {wrong}")


if __name__ == "__main__":
    main()
