// File names and the text of a photo are untrusted: they only ever reach the page as textContent.
import { readPhoto } from "./request.js";
import { Viewer } from "./viewer.js";
import { confidenceOf, counted, labelOf, linesOf, reaching, summary } from "./words.js";

const byId = (id) => document.getElementById(id);
const viewer = new Viewer(byId("stage"), placeTooltip);
let photos = []; // each has its `file`, and its `reply` once it has been read
let record = null;
let request = null;
let linked = null; // the outline and the label of the word that is pointed at

function say(message, failed = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("failed", failed);
}

const shown = () => reaching(record.instances, Number(byId("slider").value));

// Above the outline or, where there is no room, below it.
function placeTooltip() {
  const tooltip = byId("tooltip");
  tooltip.hidden = !linked;
  if (!linked) return;
  const [word, view, own] = [linked.outline, byId("viewer"), tooltip].map((part) => part.getBoundingClientRect());
  const above = word.top - view.top - own.height - 4;
  const within = (value, most) => `${Math.max(Math.min(value, most), 0)}px`;
  tooltip.style.left = within(word.left - view.left, view.width - own.width);
  tooltip.style.top = within(above < 0 ? word.bottom - view.top + 4 : above, view.height - own.height);
}

function link(pair) {
  for (const part of Object.values(linked ?? {})) part.classList.remove("linked");
  linked = pair;
  for (const part of Object.values(linked ?? {})) part.classList.add("linked");
  byId("tooltip").textContent = pair?.label.textContent ?? "";
  byId("tooltip").dataset.confidence = pair?.label.dataset.confidence ?? "";
  placeTooltip();
}

function drawWord(word) {
  const outline = document.createElementNS(byId("stage").namespaceURI, "polygon");
  outline.setAttribute("points", word.polygon.join(" "));
  const label = document.createElement("span");
  Object.assign(label, { className: "word", tabIndex: 0, dir: "auto", textContent: labelOf(word) });
  label.dataset.confidence = confidenceOf(word);
  const pair = { outline, label };
  const unlink = () => linked === pair && link(null);
  for (const part of [outline, label]) {
    part.classList.toggle("unread", !word.text);
    Object.assign(part, { onmouseenter: () => link(pair), onmouseleave: unlink });
  }
  Object.assign(label, { onfocus: () => { link(pair); viewer.reveal(outline); }, onblur: unlink });
  outline.onclick = () => { link(pair); label.scrollIntoView({ block: "nearest" }); };
  byId("outlines").append(outline);
  return label;
}

function draw() {
  const words = shown();
  link(null);
  byId("least").textContent = Number(byId("slider").value).toFixed(2);
  byId("shadows").setAttribute("d", words.map((word) => `M${word.polygon.join(" ")}z`).join(""));
  byId("outlines").replaceChildren();
  byId("lines").replaceChildren(...linesOf(words).map((line) => {
    const item = document.createElement("li");
    item.append(...line.map(drawWord));
    return item;
  }));
  say(summary(record.instances, words));
}

function show({ preview, ...rest }) {
  record = rest;
  const { image, width, height } = record;
  for (const [name, value] of Object.entries({ href: preview, width, height })) byId("photo").setAttribute(name, value);
  Object.assign(byId("name"), { textContent: image, title: image });
  byId("sign-in").hidden = byId("hint").hidden = true;
  byId("result").hidden = false;
  draw();
  viewer.open(width, height);
}

function fail({ message, needsToken, mayPass }) {
  say(message, true);
  byId("retry").hidden = !mayPass;
  byId("sign-in").hidden = !needsToken;
  if (!needsToken) return;
  byId("token").value = "";
  byId("token").focus();
}

// A photo is sent when it is first chosen from the list.
async function openChosen() {
  const photo = photos[byId("photos").selectedIndex];
  request?.abort();
  const { signal } = (request = new AbortController());
  byId("result").hidden = byId("retry").hidden = true;
  byId("hint").hidden = false;
  say(`Reading ${photo.file.name}…`);
  try {
    photo.reply ??= await readPhoto(photo, byId("token").value.trim(), signal);
    if (!signal.aborted) show(photo.reply);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

function take(given) {
  if (!given.length) return;
  photos = given;
  byId("photos").replaceChildren(...photos.map(({ file }, at) => new Option(`${at + 1} of ${photos.length}: ${file.name}`)));
  byId("photos").hidden = photos.length < 2;
  openChosen();
}

function photosIn(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  return items.map((item) => ({ file: item.getAsFile(), isFolder: item.webkitGetAsEntry()?.isDirectory })).filter(({ file }) => file);
}

async function copy() {
  const words = shown().filter((word) => word.text);
  const unread = shown().length - words.length;
  if (!words.length) return say("Nothing was copied, since no word with a reading is shown.", true);
  const text = linesOf(words).map((line) => line.map((word) => word.text).join(" ")).join("\n");
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers keep that clipboard from pages on plain HTTP.
    const fill = (event) => { event.clipboardData.setData("text/plain", text); event.preventDefault(); };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    if (!copied) return say("The browser refused to copy.", true);
  }
  say(`Copied ${counted(words.length, "word")}${unread ? `, without ${unread} unread` : ""}.`);
}

function download() {
  const json = JSON.stringify({ ...record, instances: shown() });
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${record.image}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("pick").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => { take([...target.files].map((file) => ({ file }))); target.value = ""; };
byId("photos").onchange = byId("retry").onclick = openChosen;
byId("sign-in").onsubmit = (event) => { event.preventDefault(); openChosen(); };
byId("zoom-in").onclick = () => viewer.zoomBy(2);
byId("zoom-out").onclick = () => viewer.zoomBy(1 / 2);
byId("fit").onclick = () => viewer.fit();
byId("outlined").onchange = ({ target }) => byId("stage").classList.toggle("bare", !target.checked);
byId("slider").oninput = draw;
byId("copy").onclick = copy;
byId("download").onclick = download;
document.addEventListener("paste", (event) => take(photosIn(event.clipboardData)));
document.addEventListener("dragover", (event) => { event.preventDefault(); document.body.classList.add("dropping"); });
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const dropped = photosIn(event.dataTransfer);
  if (!dropped.length) say("That was a link or text. Save the photo, and drop its file.", true);
  take(dropped);
});
