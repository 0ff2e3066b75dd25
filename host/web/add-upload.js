// Gathers dropped files, and sends them to the relay.

import { fetchData, keyHeaders } from "./api.js";

/** @typedef {{ name: string, bytes: Blob }} Log */
/** @typedef {{ session: string, track: string, driver: string, laps: number, known: number, valid: number, best: number | null }} Find */
/** @typedef {{ titles: string[], rows: string[][] }} Excerpt */
/** @typedef {{ sent?: number, read?: number, note?: string, warning?: string, found?: Find, partOf?: number, failed?: string, ask?: Excerpt, companion?: null }} Step */

/** Of a video, the relay needs only enough to say that it is one. */
const VIDEO_BYTES = 1 << 16;
const GIBIBYTE = 2 ** 30;
const OK = 200;

/** @param {string} path */
const isHidden = (path) => path.split("/").some((part) => part.startsWith("."));

/**
 * @param {File} file
 * @param {string} name
 * @returns {Log}
 */
function toLog(file, name) {
  return { name, bytes: file.type.startsWith("video/") ? file.slice(0, VIDEO_BYTES) : file };
}

/** @param {File[]} files */
export function chosen(files) {
  return files.filter((file) => !isHidden(file.webkitRelativePath)).map((file) => toLog(file, file.webkitRelativePath || file.name));
}

/** @param {DataTransfer} transfer It can be read only during its event. */
export async function dropped(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return entries.length > 0 ? (await Promise.all(entries.map(below))).flat() : chosen([...transfer.files]);
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Log[]>}
 */
async function below(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [toLog(file, entry.fullPath.slice(1))];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const logs = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return logs;
    for (const inner of some) if (!isHidden(inner.name)) logs.push(...(await below(inner)));
  }
}

/** @returns {Promise<{ bytes: number, files: number, words: string }>} */
export async function limits() {
  const { bytes, files } = await fetchData("add");
  return { bytes, files, words: `${bytes / GIBIBYTE} GiB and ${files.toLocaleString("en")} files at a time` };
}

/**
 * It fails with the reason, unless the relay has come to the end.
 * @param {Log[]} logs
 * @param {{ driver: string, columns?: string }} choices
 * @param {(file: number, step: Step) => void} hear
 * @returns {Promise<void>}
 */
export function upload(logs, choices, hear) {
  const files = logs.map(({ name, bytes }) => ({ name, size: bytes.size }));
  const manifest = new Blob([JSON.stringify({ files, ...choices }), "\n"]);
  // Unlike fetch, it tells how much has been sent.
  const request = new XMLHttpRequest();
  request.open("POST", "data/add");
  for (const [name, value] of Object.entries(keyHeaders)) request.setRequestHeader(name, value);
  request.upload.onprogress = ({ loaded }) => {
    let start = manifest.size;
    for (const [file, { size }] of files.entries()) {
      if (loaded > start) hear(file, { sent: Math.min(100, (100 * (loaded - start)) / Math.max(size, 1)) });
      start += size;
    }
  };

  let heard = 0;
  let failure = "the connection broke or the file could not be read, so add it again";
  const listen = () => {
    if (request.status !== OK) return;
    const end = request.responseText.lastIndexOf("\n") + 1;
    for (const line of request.responseText.slice(heard, end).split("\n").filter(Boolean)) {
      const news = JSON.parse(line);
      if (news.end) failure = news.failure;
      else hear(news.file, news.step);
    }
    heard = end;
  };
  request.onprogress = listen;
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      listen();
      if (request.status !== OK && request.responseText) failure = request.responseText;
      if (failure) reject(new Error(failure));
      else resolve();
    };
    request.send(new Blob([manifest, ...logs.map((log) => log.bytes)]));
  });
}
