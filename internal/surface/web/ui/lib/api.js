// Calls the server. Addresses are relative to this file, so the same code works at
// the root of `serve` and below /comfysmith/ on ComfyUI's port.
import { parse, stringify } from "./json.js";

const root = new URL("../../", import.meta.url);
const tokenKey = "comfysmith.token";

/** An error as the server explains it. */
export class Fault extends Error {
  /** @param {Go<"fault.Error">} fault */
  constructor({ code, message, hint, details }) {
    super(withoutUploadFolder(message));
    this.code = code;
    this.hint = hint;
    this.details = details;
  }
}

/**
 * A text in which each uploaded file has the name that the person knows it by.
 * @param {string} text
 */
export function withoutUploadFolder(text) {
  return text.replace(/(?:[A-Z]:)?[/\\][^"\n:]*?[/\\]uploads[/\\]\w{24}[/\\]/g, "");
}

/** @param {string} path */
export function address(path) {
  return new URL(path, root).href;
}

/** @param {string | null} token null forgets it */
export function keepToken(token) {
  if (token === null) localStorage.removeItem(tokenKey);
  else localStorage.setItem(tokenKey, token);
}

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} init
 */
async function send(path, init) {
  const token = localStorage.getItem(tokenKey);
  const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(address(path), { ...init, method: "POST", headers }).catch(lost);
  if (response.ok) return response;
  const body = await response.text().then(parse).catch(() => null);
  throw new Fault(body?.error ?? { code: "FAILED", message: `The server answered ${response.status} ${response.statusText}.` });
}

/**
 * @param {Error} error
 * @returns {never}
 */
function lost(error) {
  if (error.name === "AbortError") throw error;
  throw new Fault({ code: "DISCONNECTED", message: "comfysmith is not answering.", hint: "See that it is still running, then try again." });
}

/**
 * @typedef {object} CallOptions
 * @property {(event: any) => void} [onProgress]
 * @property {AbortSignal} [signal]
 * @property {string[]} [approvals] the person's answers to CONSENT_REQUIRED faults
 */

/**
 * Calls a task and returns its result, or throws a Fault.
 * @template {Route} Name
 * @param {Name} route
 * @param {RequestOf<Name>} request
 * @param {CallOptions} [options]
 * @returns {Promise<ResultOf<Name>>}
 */
export async function call(route, request, { onProgress, signal, approvals = [] } = {}) {
  const headers = { "Content-Type": "application/json", Accept: "application/x-ndjson", "Comfysmith-Approve": approvals.join(" ") };
  const response = await send(`v1/${route}`, { body: stringify(request), headers, signal });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ; ) {
    const { value, done } = await reader.read().catch(lost);
    if (done) lost(new Error("the answer was cut off"));
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const { event, data, error } of lines.map(parse)) {
      if (event === "result") return data;
      if (event === "error") throw new Fault(error);
      onProgress?.(data);
    }
  }
}

/**
 * Sends a file and returns the path under which requests can name it.
 * @param {File} file
 * @returns {Promise<string>}
 */
export async function upload(file) {
  const response = await send(`v1/files?${new URLSearchParams({ name: file.name })}`, { body: file });
  return (await response.json()).path;
}
