// A worker that reads the relay's frames, away from the drawing, and reconnects for ever.

/** @typedef {{ key: string, headers: Record<string, string> }} Pass */
/**
 * @typedef {{ kind: "welcome", needsKey: boolean } | { kind: "frame", frame: import("./dashboard.js").Frame }
 *   | { kind: "lost" } | { kind: "refused", status: number, reason: string }} News
 */

const RETRY_MS = 700;
/** A refused page may stay open for days, and each try is a line in a proxy's log. */
const REFUSED_RETRY_MS = 10_000;
/** The relay sends ten frames a second, so this much silence is a broken connection. */
const SILENCE_MS = 4000;
const REFUSALS = [401, 403];

/** @param {News} news */
function tell(news) {
  postMessage(news);
}

/**
 * A browser does not say why a WebSocket was refused, so a plain request goes first.
 * @param {Pass} pass
 * @returns {Promise<News>} How it ended.
 */
async function connect({ key, headers }) {
  const response = await fetch("data/me", { headers, signal: AbortSignal.timeout(SILENCE_MS) });
  const reason = await response.text();
  if (REFUSALS.includes(response.status)) return { kind: "refused", status: response.status, reason };
  if (response.ok) {
    tell({ kind: "welcome", needsKey: response.headers.get("lapgate-needs-key") === "true" });
    await read(key);
  }
  return { kind: "lost" };
}

/** @param {string} key */
async function read(key) {
  const url = new URL("data/live", location.href).href.replace(/^http/, "ws");
  const socket = new WebSocket(url, key ? ["lapgate", `key.${key}`] : ["lapgate"]);
  await new Promise((end) => {
    let watchdog = setTimeout(end, SILENCE_MS);
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      tell({ kind: "frame", frame: JSON.parse(data) });
    };
  });
  socket.close();
}

onmessage = async (/** @type {MessageEvent<Pass>} */ { data: pass }) => {
  for (;;) {
    const end = await connect(pass).catch(() => /** @type {News} */ ({ kind: "lost" }));
    tell(end);
    await new Promise((resume) => setTimeout(resume, end.kind === "refused" ? REFUSED_RETRY_MS : RETRY_MS));
  }
};
