// A skill's run form, made from its schema, beside the run's progress and outputs.
import { call, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { asText } from "../lib/json.js";
import { act } from "../lib/trust.js";
import { button, dropZone, empty, field, form, loaded, select, tick } from "../lib/widgets.js";
import { batchDialog } from "./batch-form.js";
import { newJobID, outputs, runFacts, runProgress } from "./result.js";

/** @import { Parameter, Skill } from "./skill.js" */

/**
 * A parameter's part of the form. Its value is text, which the server reads by the
 * parameter's type, so no digit of a seed is lost. Undefined leaves the workflow's own.
 * @typedef {{element: HTMLElement, read: () => Promise<unknown> | unknown}} Control
 */

/** @type {Map<string, Record<string, unknown>>} what was typed into each skill's form, so that it outlasts a look at another view */
const drafts = new Map();

/**
 * @param {Skill} skill
 * @param {string} [earlier] a run whose arguments fill the form
 */
export function runTab(skill, earlier) {
  return loaded(async () => {
    const run = earlier ? await call("runs/status", { id: earlier }) : undefined;
    /** @type {Record<string, unknown>} */
    const given = run ? { ...Object(run.args), ...Object(run.seeds) } : (drafts.get(skill.id) ?? {});
    drafts.set(skill.id, given);
    const controls = Object.entries(skill.parameters)
      .filter(([name, parameter]) => parameter.exposed !== false || name in given)
      .map(([name, parameter]) => ({ name, ...control(name, parameter, given[name]) }));
    for (const { name, element } of controls) {
      element.oninput = ({ target }) => {
        const { type, value, checked } = /** @type {HTMLInputElement} */ (target);
        if (type !== "file") given[name] = type === "checkbox" ? checked : value;
      };
    }
    const readArgs = async () => Object.fromEntries(await Promise.all(controls.map(async ({ name, read }) => [name, await read()])));

    const idle = () => (run ? outputs(run) : empty("gallery", "Ready to run", "What it makes appears here."));
    const result = h("div.card.stack", { ariaLive: "polite" }, idle());
    const start = async () => {
      const args = await readArgs();
      const { element, onProgress } = runProgress();
      result.prepend(element);
      const done = await act("runs/run", { workflow: skill.id, args, job_id: newJobID() }, { onProgress }).finally(() => element.remove());
      fill(result, outputs(done), h("details", null, h("summary", null, "Details"), runFacts(done)));
      result.scrollIntoView({ block: "nearest" });
    };
    const fields = controls.length
      ? h("div.fields", null, controls.map(({ element }) => element))
      : h("p.dim", null, "This skill runs as it is. To choose what can be set, see Parameters.");
    const batch = controls.length > 0 && button("Batch…", async () => void batchDialog(skill, await readArgs()), { icon: "batches" });
    return h("div.bench", null, h("div.card", null, form(fields, "Run", start, { icon: "play", others: batch })), result);
  });
}

/**
 * @param {string} name
 * @param {Parameter} parameter
 * @param {unknown} given
 * @returns {Control}
 */
function control(name, parameter, given) {
  const { type, description, choices, required } = parameter;
  const stored = asText(parameter.default);
  const value = given === undefined ? stored : asText(given);
  /** @param {string} text */
  const ifChanged = (text) => (text !== stored || required || given !== undefined ? text : undefined);

  if (parameter.upload || type === "image") return fileControl(name, parameter, value, ifChanged);
  if (type === "boolean") {
    const box = h("input", { type: "checkbox", checked: value === "true", title: description });
    return { element: tick(name, box), read: () => ifChanged(String(box.checked)) };
  }
  if (choices?.length) {
    const list = select([...new Set([...choices.map(asText), value])], { value, title: description });
    return { element: sized(field(name, list), choices.some((choice) => asText(choice).length > 18)), read: () => ifChanged(list.value) };
  }
  if (type === "int" && /seed/i.test(name + parameter.field)) {
    const input = h("input", { value: asText(given), inputMode: "numeric", placeholder: "As the workflow has it", title: description });
    const roll = () => {
      input.value = String(crypto.getRandomValues(new Uint32Array(1))[0] >>> 1);
      input.dispatchEvent(new Event("input", { bubbles: true }));
    };
    return { element: sized(field(name, input, null, button(`Pick a random ${name}`, roll, { kind: "square", icon: "dice" })), true), read: () => input.value.trim() || undefined };
  }
  if (type === "int" || type === "float") {
    const range = parameter.min !== undefined && parameter.max !== undefined ? ` (${parameter.min} to ${parameter.max})` : "";
    const input = h("input", { value, inputMode: "decimal", placeholder: stored, title: `${description ?? ""}${range}` });
    return { element: field(name, input), read: () => (input.value.trim() ? ifChanged(input.value.trim()) : undefined) };
  }
  const long = /prompt$|text|lyrics|tags/i.test(name) || value.length > 48 || value.includes("\n");
  const input = h(long ? "textarea" : "input", { value, placeholder: asText(parameter.example) });
  return { element: sized(field(name, input, plainly(description, parameter.field)), true), read: () => ifChanged(input.value) };
}

/**
 * A description without the "(text of Prompt)" that an import adds for agents.
 * @param {string | undefined} description
 * @param {string} input
 */
function plainly(description, input) {
  return description?.split(` (${input} of `)[0];
}

/**
 * @param {HTMLElement} element
 * @param {boolean} whole whether it takes a whole line of the form
 */
function sized(element, whole) {
  element.classList.toggle("whole", whole);
  return element;
}

/**
 * @param {string} name
 * @param {Parameter} parameter
 * @param {string} value a file that the server has
 * @param {(text: string) => string | undefined} ifChanged
 * @returns {Control}
 */
function fileControl(name, parameter, value, ifChanged) {
  /** @type {File | undefined} */
  let chosen;
  const kind = parameter.upload ?? "image";
  const preview = h("img", { alt: "", hidden: true });
  const sign = icon("upload");
  const caption = h("small", null, value.split(/[/\\]/).pop() || `Drop or choose the ${kind}`);
  const zone = dropZone(name, [preview, sign, caption], ([file]) => {
    chosen = file;
    fill(caption, file.name);
    URL.revokeObjectURL(preview.src);
    preview.hidden = !file.type.startsWith("image/");
    sign.toggleAttribute("hidden", !preview.hidden);
    if (!preview.hidden) preview.src = URL.createObjectURL(file);
  }, { accept: ["image", "video", "audio"].includes(kind) ? `${kind}/*` : undefined });
  return { element: sized(field(name, zone), true), read: () => (chosen ? upload(chosen) : ifChanged(value)) };
}
