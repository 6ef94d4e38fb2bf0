// A repair: what the rules would change, and the questions that only a person can answer.
import { fill, h, outside } from "../lib/dom.js";
import { count, sentence } from "../lib/format.js";
import { act } from "../lib/trust.js";
import { button, failure, field, form, notice, waiting, warnings } from "../lib/widgets.js";
import { changeList, problemList } from "./changes.js";

/**
 * @param {RequestOf<"workflows/debug">} subject
 * @param {{apply: (workflow: unknown) => Child, reveal: import("./changes.js").Reveal}} host
 *   apply gives the control that takes the repaired workflow
 */
export function repair(subject, { apply, reveal }) {
  const view = h("div.stack.tight", null, waiting("Checking the workflow…"));

  /**
   * @param {RequestOf<"workflows/debug">} request
   * @param {Go<"edit.Change">[]} earlier the changes that led to the request's workflow
   */
  async function work(request, earlier) {
    const onProgress = (/** @type {string} */ step) => request.answers || fill(view, waiting(step));
    const result = await act("workflows/debug", { server: subject.server, ...request }, { onProgress });
    const changes = [...earlier, ...(result.changes ?? [])];
    const questions = result.questions ?? [];
    /** @type {(id: string, value: string) => Promise<void>} */
    const answer = (id, value) => work({ workflow: result.workflow, answers: { [id]: value } }, changes);
    fill(view,
      warnings(result.warnings),
      changes.length + questions.length === 0 && [notice("good", "Nothing to fix"), problemList(result.problems ?? [], reveal)],
      questions.map((question) => questionCard(question, answer)),
      changes.length > 0 && h("div.card.stack.tight", null,
        h("h3", null, `${count(changes.length, "change")}${questions.length ? " so far" : ""}`), changeList(changes, reveal), apply(result.workflow)));
  }

  const start = () => work(subject, []).catch((error) => fill(view, failure(error, button("Try again", start, { kind: "small" }))));
  start();
  return view;
}

/**
 * @param {Go<"repair.Question">} question
 * @param {(id: string, value: string) => Promise<void>} answer
 */
function questionCard({ id, question, options, accepts_value: typed, links, class: type, node }, answer) {
  const own = h("input", { required: true });
  const ownForm = typed && form(field("Value", own), "Use it", () => answer(id, own.value));
  return notice("warn", type && `${type} #${node}`,
    h("p", null, sentence(question)),
    links?.map(({ title, url }) => h("p", null, outside(url, title))),
    h("div.options", null, options?.map(({ value, label }) => button(sentence(label), () => answer(id, value), { kind: "small" }))),
    ownForm && (options?.length ? h("details", null, h("summary", null, "Something else"), ownForm) : ownForm));
}
