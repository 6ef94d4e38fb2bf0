// The part of ComfyUI's front end that the panel uses.
interface ComfyWorkflow {
  path: string;
  filename: string;
  changeTracker: {
    undoQueue: object[];
    redoQueue: object[];
    captureCanvasState?(): void;
    checkState(): void;
    updateState(source: object[], target: object[]): Promise<void>;
  };
}

interface ComfyNode {
  title: string;
  pos: number[];
  size: number[];
}

interface ComfyGraph {
  id?: string;
  serialize(): object;
  add(node: ComfyNode): void;
  getNodeById(id: string): ComfyNode | null;
}

interface ComfyApp {
  graph: ComfyGraph;
  canvas: {
    graph: ComfyGraph;
    ds: { visible_area: number[] };
    selectNode(node: ComfyNode): void;
    centerOnNode(node: ComfyNode): void;
  };
  extensionManager: { workflow: { activeWorkflow: ComfyWorkflow }; registerSidebarTab(tab: object): void };
  registerExtension(extension: object): void;
  refreshComboInNodes(): Promise<void>;
}

declare const LiteGraph: { registered_node_types: Record<string, unknown>; createNode(type: string): ComfyNode | null };

declare module "*/scripts/app.js" {
  export const app: ComfyApp;
}
