// A worker that reads the relay's frames, away from the drawing, and reconnects for ever.

const RETRY_MS = 700;
/** The relay sends ten frames a second, so this much silence is a broken connection. */
const SILENCE_MS = 4000;

/** @param {string} url */
async function read(url) {
  const abort = new AbortController();
  let watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
  const response = await fetch(url, { signal: abort.signal });
  if (response.status === 401) return "locked";
  if (!response.ok || !response.body) return "lost";

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    const newest = lines.pop();
    if (newest) postMessage(JSON.parse(newest));
  }
  return "lost";
}

onmessage = async (/** @type {MessageEvent<string>} */ { data: url }) => {
  for (;;) {
    postMessage(await read(url).catch(() => "lost"));
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
};
