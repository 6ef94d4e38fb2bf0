// History as a gallery. It asks for a page at a time, so its first screen costs the
// same however many runs there are.
import { call } from "../lib/api.js";
import { fill, h, nodes, whileShown } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { dialog } from "../lib/overlay.js";
import { go, place } from "../lib/place.js";
import { act } from "../lib/trust.js";
import { button, empty, failure, heading, loaded } from "../lib/widgets.js";
import { ended, newJobID, outputs, runFacts, runProgress, stateBadge, thumbnail } from "./result.js";

/** @import { Run } from "./result.js" */

const pageSize = 30;

export function galleryView() {
  return [heading("Gallery", "Every run, from here, the command line or an agent."), gallery({})];
}

/** @param {RequestOf<"runs/list">} filter */
export function gallery(filter) {
  return loaded(async () => {
    let page = await call("runs/list", { ...filter, limit: pageSize });
    if (!page.runs.length) {
      return empty("gallery", "Nothing has run yet", "Pictures, videos, sounds and texts appear here as they are made.",
        !filter.skill && h("a.button", { href: place("skills") }, "Choose a skill"));
    }
    const grid = h("div.tiles");
    /** @type {(run: Run) => HTMLElement} */
    const tileOf = (run) => tile(run, (again) => grid.prepend(tileOf(again)));
    fill(grid, page.runs.map(tileOf));

    const more = button("Show more", async () => {
      page = await call("runs/list", { ...filter, limit: pageSize, before: page.next });
      grid.append(...nodes(page.runs.map(tileOf)));
      more.hidden = !page.next;
    });
    more.hidden = !page.next;
    new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && more.click()).observe(more);
    return [grid, h("div.more", null, more)];
  });
}

/**
 * @param {Run} run
 * @param {(run: Run) => void} onRepeat
 */
function tile(run, onRepeat) {
  const element = h("button.tile", { type: "button", onclick: () => showRun(run, element, onRepeat) });
  const draw = () => {
    const files = run.outputs?.length ?? 0;
    element.ariaLabel = `${run.workflow_id || "Workflow"}, ${ago(run.timestamp ?? "")}`;
    fill(element, thumbnail(run),
      h("span.over", null, run.status !== "success" ? stateBadge(run.status) : files > 1 && h("span.badge", null, `${files} files`)),
      h("span.row.tight", null, h("span.grow.clip", null, run.workflow_id || "Workflow"), h("small", null, ago(run.timestamp ?? ""))));
  };
  draw();
  if (!ended(run)) {
    whileShown(element, 2000, async () => {
      run = await call("runs/status", { id: run.prompt_id }).catch(() => run); // it stays as it was until the server is back
      draw();
      return !ended(run) && run.status !== "not_found";
    });
  }
  return element;
}

/**
 * Shows one run in full, with ways to run it again and to go on to its neighbours.
 * @param {Run} run
 * @param {HTMLElement} from its tile
 * @param {(run: Run) => void} [onRepeat] gets each new run
 */
export function showRun(run, from, onRepeat) {
  const made = h("div.stack");
  const about = h("div.stack");
  const again = async () => {
    const { element, onProgress } = runProgress();
    made.prepend(element);
    try {
      run = await act("runs/again", { id: run.prompt_id, job_id: newJobID() }, { onProgress });
      onRepeat?.(run);
      draw();
    } catch (error) {
      fill(made, failure(error), outputs(run));
    }
  };
  const draw = () => {
    fill(made, outputs(run));
    fill(about, h("div", null, stateBadge(run.status)), runFacts(run));
  };
  draw();
  const skill = run.skill_id;
  return dialog(run.workflow_id || "Run", (close) => {
    const tiles = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".tile:enabled")]);
    /** @type {(label: string, sign: "back" | "next", to: HTMLElement | undefined) => HTMLElement} */
    const step = (label, sign, to) => button(label, () => {
      close();
      to?.focus();
      to?.click();
    }, { kind: "quiet square", icon: sign, disabled: !to });
    const steps = { ArrowLeft: step("Previous", "back", tiles[tiles.indexOf(from) - 1]), ArrowRight: step("Next", "next", tiles[tiles.indexOf(from) + 1]) };
    /** @param {KeyboardEvent} event */
    const onkeydown = ({ key, target }) => {
      if ((key === "ArrowLeft" || key === "ArrowRight") && !(target instanceof HTMLMediaElement)) steps[key].click();
    };
    return h("div.viewer", { tabIndex: -1, autofocus: true, onkeydown }, made, h("div.stack", null, about,
      h("div.stack.tight", null,
        button("Run again", again, { kind: "primary", icon: "again" }),
        skill && button("Change and run", () => go("skills", ...skill.split("/"), "run", run.prompt_id), { icon: "edit" })),
      h("div.actions", null, Object.values(steps))));
  }, "wide");
}
