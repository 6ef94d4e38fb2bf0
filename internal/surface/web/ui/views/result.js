// What a run made: its files, texts and facts.
import { address, withoutUploadFolder } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago, duration, sentence } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { asText } from "../lib/json.js";
import { act } from "../lib/trust.js";
import { badge, button, facts, notice, waiting, warnings, worded } from "../lib/widgets.js";

/** @typedef {Go<"run.Result">} Run */

/** @type {Record<string, [import("../lib/widgets.js").Tone, string]>} */
const states = {
  success: ["good", "Done"], partial: ["warn", "Partly done"], error: ["bad", "Failed"], rejected: ["bad", "Rejected"],
  lost: ["warn", "Lost"], interrupted: ["", "Stopped"], cancelled: ["", "Cancelled"], running: ["info", "Running"],
  failed: ["bad", "Failed"], active: ["info", "Running"], // a batch's items
};

/** @param {string} status */
export function stateBadge(status) {
  return badge(...(states[status] ?? ["", "Waiting"]));
}

/** @param {Run} run */
export function ended(run) {
  return run.status in states && run.status !== "running";
}

/**
 * @param {string} promptID
 * @param {number} index
 */
export function outputAddress(promptID, index) {
  return address(`v1/runs/${encodeURIComponent(promptID)}/outputs/${index}`);
}

/**
 * A small stand-in for a run: its first file, else its text, else what went wrong.
 * @param {Pick<Run, "prompt_id" | "outputs" | "texts" | "error">} run
 */
export function thumbnail(run) {
  const first = run.outputs?.[0];
  const src = outputAddress(run.prompt_id, 0);
  const frame = h("div.thumb");
  const gone = () => fill(frame, icon("file"), h("small", null, "The file is gone"));
  if (!first) fill(frame, run.texts?.length ? h("p", null, run.texts[0].text.slice(0, 400)) : run.error ? h("p.dim", null, run.error) : icon("file"));
  else if (kindOf(first) === "image") fill(frame, h("img", { loading: "lazy", alt: "", onerror: gone, src: `${src}?size=400` }));
  else if (kindOf(first) === "video") fill(frame, h("video", { preload: "metadata", muted: true, tabIndex: -1, onerror: gone, src }), h("span.kind", null, icon("play")));
  else fill(frame, icon(kindOf(first) === "audio" ? "sound" : "file"), h("small", null, first.filename));
  return frame;
}

/**
 * The element that shows a file. A GIF is a video to ComfyUI and a picture to a browser.
 * @param {Go<"run.Output">} output
 */
function kindOf(output) {
  return /\.(gif|webp|png)$/i.test(output.filename) ? "image" : output.media_type;
}

/**
 * All of a run's files and texts, after what went wrong if anything did.
 * @param {Run} run
 */
export function outputs(run) {
  return [
    run.error && notice(states[run.status]?.[0] || "warn", sentence(run.error), run.hint && h("p", null, worded(run.hint))),
    warnings(run.warnings),
    h("div.outputs", null, run.outputs?.map((output, index) => {
      const src = outputAddress(run.prompt_id, index);
      const shown = h("div.stage");
      const onerror = () => fill(shown, h("p.dim", null, "This file is gone, or the browser cannot show it."));
      const kind = kindOf(output);
      fill(shown,
        kind === "image" ? h("img", { alt: output.filename, onerror, src })
          : kind === "video" || kind === "audio" ? h(kind, { controls: true, loop: kind === "video", preload: "metadata", onerror, src })
            : icon("file"));
      return h("figure", null, shown, h("figcaption.row.tight", null,
        h("small.grow.clip", { title: output.local_path }, output.filename),
        h("a.button.quiet.square.small", { href: src, download: output.filename, ariaLabel: `Download ${output.filename}` }, icon("download"))));
    })),
    run.texts?.map(({ text }) => h("pre.text", { tabIndex: 0 }, text)),
  ];
}

/** @param {Run} run */
export function runFacts(run) {
  /** @type {[string, Child][]} */
  const given = Object.entries({ .../** @type {object} */ (run.args), .../** @type {object} */ (run.seeds) })
    .map(([name, value]) => [name, withoutUploadFolder(asText(value))]);
  return facts([
    ...given,
    ["Server", run.server_id],
    ["When", run.timestamp && ago(run.timestamp)],
    ["Took", run.cached ? "Nothing new was computed" : run.duration_ms > 0 && duration(run.duration_ms)],
  ]);
}

/** A key with which a request that the network repeats finds its first run. */
export function newJobID() {
  return `web-${[...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("")}`;
}

/** A run's live progress, and the function that feeds it. */
export function runProgress() {
  const text = waiting("Sending…");
  const bar = h("progress", { max: 1, value: 0, ariaLabel: "Progress" });
  let id = "";
  const cancel = button("Cancel", () => act("runs/cancel", { id }), { kind: "small", disabled: true });
  /** @param {Go<"run.Event">} event */
  const onProgress = (event) => {
    id = event.prompt_id || id;
    cancel.disabled = !id;
    const within = event.event === "progress" ? Number(event.value) / Number(event.max) || 0 : 0;
    if (event.nodes_total) bar.value = Math.max(bar.value, ((event.nodes_done ?? 0) + within) / event.nodes_total);
    if (event.event === "queued") fill(text, event.position ? `Waiting behind ${event.position} in the queue` : "In the queue");
    else if (event.event === "running" || event.event === "started") fill(text, "Running");
    else if (event.node) fill(text, event.node_display ?? event.node, event.event === "progress" && ` · ${event.value} of ${event.max}`);
  };
  return { element: h("div.stack.tight", null, h("div.row.tight", null, h("div.grow", null, text), cancel), bar), onProgress };
}
