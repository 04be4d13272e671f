// Send one photo to the service. Every failure is an Error whose message names its cause.
const PROXY_CAUSES = {
  413: "The photo is larger than a proxy in front of the service allows",
  502: "A proxy cannot reach the service",
  503: "The service is not available",
  504: "A proxy stopped waiting for the service",
};

const failure = (message, more) => Object.assign(new Error(message), more);

export async function readPhoto({ file, isFolder }, token, signal) {
  if (isFolder) throw failure(`${file.name} is a folder. Open it and drop its photos, or use sightread annotate.`);
  const [odd] = token.match(/[^ -~]/u) ?? [];
  if (odd) throw failure(`A token cannot hold the character ${odd}. Enter it without that.`, { needsToken: true });
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw failure(`The browser cannot open ${file.name}. It is a folder, or it was moved.`);
  });

  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const address = `v1/spot?${new URLSearchParams({ name: file.name, preview: true })}`;
  const response = await fetch(address, { method: "POST", body: file, headers, signal }).catch(() => {
    throw failure("The service did not answer.", { mayPass: true });
  });
  const { ok, status } = response;
  const reply = await response.json().catch(() => null);
  if (ok && reply?.instances) return reply;

  const mayPass = status === 408 || status === 429 || status >= 500;
  if (reply?.instances && reply.error) throw failure(`${file.name}: ${reply.error}`, { mayPass });
  if (typeof reply?.detail === "string") {
    const needsToken = status === 401 && response.headers.has("WWW-Authenticate");
    throw failure(needsToken && !token ? "This service needs its access token." : reply.detail, { needsToken });
  }
  throw failure(`${PROXY_CAUSES[status] ?? "The answer is not from sightread"} (HTTP ${status}).`, { mayPass });
}
