// The first visit: from nothing to a first run.
import { address, call } from "../lib/api.js";
import { h, whileShown } from "../lib/dom.js";
import { parse } from "../lib/json.js";
import { act } from "../lib/trust.js";
import { button, field, form, heading, loaded, notice } from "../lib/widgets.js";
import { importFromServer, importSkill, importZone, openImported } from "./import.js";

export function welcome() {
  const example = async () => {
    const workflow = parse(await (await fetch(address("ui/example.json"))).text());
    openImported(await importSkill({ workflow, name: "first-picture", description: "A picture in one colour. It needs no model." }));
  };
  return [
    heading("Welcome", "A skill is a ComfyUI workflow with named parameters, ready for you or an agent to run."),
    h("ol.steps.narrow", null,
      h("li.card.stack", null, h("h2", null, "Connect to ComfyUI"), connection()),
      h("li.card.stack", null, h("h2", null, "Add a workflow"), importZone(), h("div.row", null,
        button("Try an example", example, { kind: "primary", icon: "play" }), button("Import from ComfyUI", importFromServer, { icon: "download" }))),
      h("li.card", null, h("h2", null, "Run it"), h("p.dim", null, "Its form comes next. If the workflow is broken, Fix is one tab away."))),
  ];
}

function connection() {
  return loaded(async (reload) => {
    const { servers, fixed } = await call("servers/list", {});
    const server = servers.find((each) => each.default) ?? servers[0];
    const ask = () => call("servers/status", { server_id: server.id });
    const { status, data } = await ask();
    if (status === "online") return notice("good", `ComfyUI ${/** @type {any} */ (data).system.comfyui_version ?? ""} answers at ${server.url}`);

    const silent = notice("warn", `Nothing answers at ${server.url}`, h("p", null, fixed ? "Start ComfyUI." : "Start ComfyUI, or say where it is."));
    whileShown(silent, 2000, async () => {
      if ((await ask().catch(() => null))?.status === "online") await reload();
    });
    const url = h("input", { value: server.url, required: true, spellcheck: false });
    return [silent, !fixed && form(field("ComfyUI's address", url), "Connect", async () => {
      await act(server.configured ? "servers/edit" : "servers/add", { id: server.id, url: url.value });
      await reload();
    })];
  });
}
