// File names and the text of a photo are untrusted: they only ever reach the page as textContent.
const byId = (id) => document.getElementById(id);
let file = null;
let record = null;
let request = null;

function say(message, failed = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("failed", failed);
}

function shown() {
  const least = Number(byId("slider").value);
  return record.instances.filter((word) => (word.confidence ?? 0) >= least);
}

function linesOf(words) {
  const lines = new Map();
  for (const word of words) lines.set(word.line, [...(lines.get(word.line) ?? []), word]);
  return [...lines.values()];
}

function linkedPair(word) {
  const outline = document.createElementNS(byId("stage").namespaceURI, "polygon");
  outline.setAttribute("points", word.polygon.join(" "));
  const label = document.createElement("span");
  Object.assign(label, { className: "word", tabIndex: 0, dir: "auto", textContent: word.text ?? "(unread)" });
  label.dataset.confidence = word.confidence?.toFixed(2) ?? "";
  const link = (on) => () => [outline, label].forEach((part) => part.classList.toggle("linked", on));
  for (const part of [outline, label]) Object.assign(part, { onmouseenter: link(true), onmouseleave: link(false) });
  Object.assign(label, { onfocus: link(true), onblur: link(false) });
  outline.onclick = () => label.focus();
  byId("outlines").append(outline);
  return label;
}

function draw() {
  const words = shown();
  byId("least").textContent = Number(byId("slider").value).toFixed(2);
  byId("outlines").replaceChildren();
  byId("lines").replaceChildren(...linesOf(words).map((line) => {
    const item = document.createElement("li");
    item.append(...line.map(linkedPair));
    return item;
  }));
  say(record.instances.length ? `${words.length} of ${record.instances.length} words` : "No text found.");
}

function show(reply) {
  record = reply;
  URL.revokeObjectURL(byId("photo").getAttribute("href"));
  byId("photo").setAttribute("href", URL.createObjectURL(file));
  byId("stage").setAttribute("viewBox", `0 0 ${record.width} ${record.height}`);
  byId("name").textContent = record.image;
  draw();
}

function showResult(on) {
  byId("result").hidden = !on;
  byId("hint").hidden = on;
}

async function spot(chosen) {
  if (!chosen) return;
  file = chosen;
  request?.abort();
  const { signal } = (request = new AbortController());
  showResult(false);
  say(`Reading ${file.name}…`);
  try {
    const token = byId("token").value.trim();
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const address = `v1/spot?name=${encodeURIComponent(file.name)}`;
    const response = await fetch(address, { method: "POST", body: file, headers, signal });
    const reply = await response.json();
    byId("sign-in").hidden = response.status !== 401;
    if (response.status === 401) byId("token").focus();
    if (!response.ok) return say(reply.error ? `${file.name}: ${reply.error}` : reply.detail, true);
    show(reply);
    showResult(true);
  } catch {
    if (!signal.aborted) say("The service did not answer. Try again.", true);
  }
}

async function copy() {
  const lines = linesOf(shown().filter((word) => word.text));
  const text = lines.map((line) => line.map((word) => word.text).join(" ")).join("\n");
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers keep that clipboard from pages on plain HTTP.
    const fill = (event) => { event.clipboardData.setData("text/plain", text); event.preventDefault(); };
    document.addEventListener("copy", fill, { once: true });
    if (!document.execCommand("copy")) return say("The browser refused to copy.", true);
  }
  say("Copied.");
}

function download() {
  const json = JSON.stringify({ ...record, instances: shown() });
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${record.image}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("pick").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => { spot(target.files[0]); target.value = ""; };
byId("sign-in").onsubmit = (event) => { event.preventDefault(); spot(file); };
byId("photo").onerror = () => (byId("name").textContent += " (this browser cannot show the photo)");
byId("slider").oninput = draw;
byId("copy").onclick = copy;
byId("download").onclick = download;
document.addEventListener("paste", (event) => spot(event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => { event.preventDefault(); document.body.classList.add("dropping"); });
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  spot(event.dataTransfer.files[0]);
});
