// Starts a batch from a skill's run form: its values hold wherever no row or sweep sets another.
import { call, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { dialog } from "../lib/overlay.js";
import { go } from "../lib/place.js";
import { act } from "../lib/trust.js";
import { abandoned, dropZone, failure, field, form, notice, select, warnings } from "../lib/widgets.js";
import { newJobID } from "./result.js";

/**
 * @param {import("./skill.js").Skill} skill
 * @param {Record<string, unknown>} args
 */
export function batchDialog(skill, args) {
  const names = Object.keys(skill.parameters);
  const axes = [axis("Across", names, names.find((name) => /seed/.test(name)) ?? names[0]), axis("Down", names, "")];
  /** @type {Promise<string> | undefined} */
  let table;
  const caption = h("small", null, "CSV, TSV or JSON Lines, with a column for each parameter that varies");
  const zone = dropZone("Rows", [icon("upload"), caption], ([file]) => {
    table = upload(file);
    fill(caption, file.name);
    preview();
  });

  const request = async () => {
    const swept = axes.filter(({ name, values }) => name.value && values.value.trim()).reverse(); // the last axis is the grid's columns
    return {
      workflow: skill.id, input: await table,
      sweeps: swept.map(({ name, values }) => `${name.value}=${values.value.trim()}`),
      args: Object.fromEntries(Object.entries(args).filter(([key]) => !swept.some(({ name }) => name.value === key))),
    };
  };

  const plan = h("div.stack.tight", { role: "status" });
  let asking = new AbortController();
  async function preview() {
    asking.abort();
    const { signal } = (asking = new AbortController());
    try {
      const wanted = await request();
      if (!wanted.input && !wanted.sweeps.length) return fill(plan);
      const planned = await call("batches/run", { ...wanted, dry_run: true }, { signal });
      fill(plan, notice("info", `${count(planned.total, "run")} on ${planned.servers.map(({ id }) => id).join(", ")}`), warnings(planned.warnings));
    } catch (error) {
      if (!abandoned(error)) fill(plan, failure(error));
    }
  }

  return dialog(`Batch of ${skill.workflow_id}`, () => {
    const element = form([
      axes.map((each) => each.element),
      h("small", null, "Values are a list, as in euler,heun, or a range, as in 10..40:10."),
      field("Rows from a file", zone), plan,
    ], "Start", async () => {
      asking.abort();
      fill(plan);
      go("batches", (await act("batches/run", { ...(await request()), job_id: newJobID(), no_wait: true })).batch_id);
    }, { icon: "play" });
    let pause = 0;
    element.oninput = () => {
      clearTimeout(pause);
      pause = setTimeout(() => element.querySelector("[aria-busy]") || preview(), 400);
    };
    return element;
  });
}

/**
 * @param {string} label
 * @param {string[]} names
 * @param {string} chosen
 */
function axis(label, names, chosen) {
  const name = select([["", "Nothing"], ...names], { value: chosen });
  const values = h("input", { spellcheck: false, placeholder: chosen && "1..4" });
  return { name, values, element: h("div.fields", null, field(label, name), field(`Values ${label.toLowerCase()}`, values)) };
}
