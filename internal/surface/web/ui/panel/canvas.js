// ComfyUI's canvas: the only file that knows the front end's own objects.
/* global LiteGraph */
import { call, Fault } from "../lib/api.js";
import { stringify } from "../lib/json.js";

/**
 * The canvas at one moment.
 * @typedef {{workflow: any, tab: string}} Snapshot
 */

export class Canvas {
  #app;

  /** @param {ComfyApp} app */
  constructor(app) {
    this.#app = app;
  }

  get #open() {
    return this.#app.extensionManager.workflow.activeWorkflow;
  }

  /** The open workflow's name. */
  get name() {
    return this.#open.filename;
  }

  /** The line of versions that belongs to the open workflow. */
  get session() {
    return `canvas:${this.#app.graph.id ?? this.#open.path}`;
  }

  /** @returns {Snapshot} */
  snapshot() {
    return { workflow: JSON.parse(JSON.stringify(this.#app.graph.serialize())), tab: this.#open.path };
  }

  /**
   * Puts a workflow on the canvas in place of the one it was made from, which is
   * first kept as a version. It refuses if the canvas is no longer that one.
   * @param {Snapshot} from
   * @param {unknown} workflow
   * @param {string} description of the version
   */
  async replace(from, workflow, description) {
    this.#expect(from);
    await call("versions/save", { session_id: this.session, workflow: from.workflow, description });
    this.#expect(from);
    // As one step of the editor's own undo: the tab, its name and the view stay, and it counts as unsaved.
    const tracker = this.#track();
    await tracker.updateState([JSON.parse(stringify(workflow))], tracker.undoQueue);
    tracker.redoQueue.length = 0;
  }

  /** @param {Snapshot} earlier */
  #expect(earlier) {
    if (fingerprint(earlier) === fingerprint(this.snapshot())) return;
    throw new Fault({ code: "CANVAS_CHANGED", message: "The canvas has changed since this was worked out", hint: "Going on would undo your edits, so nothing was changed." });
  }

  /** Has the editor's undo take note of the canvas. */
  #track() {
    const tracker = this.#open.changeTracker;
    (tracker.captureCanvasState ?? tracker.checkState).call(tracker);
    return tracker;
  }

  /**
   * A node's title; for one inside a subgraph, the subgraph's.
   * @param {string} id
   */
  title(id) {
    return this.#app.graph.getNodeById(id.split(":")[0])?.title;
  }

  /**
   * Brings a node into view; for one inside a subgraph, the subgraph.
   * @param {string} id
   */
  reveal(id) {
    const node = this.#app.graph.getNodeById(id.split(":")[0]);
    if (!node || this.#app.canvas.graph !== this.#app.graph) return;
    this.#app.canvas.selectNode(node);
    this.#app.canvas.centerOnNode(node);
  }

  /**
   * Has the editor read the server's node definitions anew, and says whether a class is among them.
   * @param {string} type
   */
  async learn(type) {
    await this.#app.refreshComboInNodes();
    return type in LiteGraph.registered_node_types;
  }

  /**
   * Adds a node in the middle of the view.
   * @param {string} type
   */
  async place(type) {
    const known = type in LiteGraph.registered_node_types || (await this.learn(type));
    const node = known && LiteGraph.createNode(type);
    if (!node) throw new Fault({ code: "NOT_FOUND", message: `ComfyUI has not loaded ${type}.`, hint: "Restart ComfyUI." });
    const { graph, ds: { visible_area: [x, y, width, height] } } = this.#app.canvas;
    node.pos = [x + (width - node.size[0]) / 2, y + (height - node.size[1]) / 2];
    graph.add(node);
    this.#app.canvas.selectNode(node);
    this.#track();
  }
}

/**
 * What a person would call the canvas's content. Panning, clicking a node (which
 * brings it to the front) and a preview that grows its node do not count.
 * @param {Snapshot} snapshot
 */
function fingerprint(snapshot) {
  return JSON.stringify(snapshot, function (key, value) {
    if (key === "ds" || ((key === "order" || key === "size") && "pos" in this)) return undefined;
    return key === "nodes" && Array.isArray(value) ? value.toSorted((a, b) => String(a?.id).localeCompare(String(b?.id))) : value;
  });
}
