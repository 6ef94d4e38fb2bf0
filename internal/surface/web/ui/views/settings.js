// Settings: language models, bundles, and this browser's own choices.
import { call, keepToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog, toast } from "../lib/overlay.js";
import { act, unlockForm } from "../lib/trust.js";
import { badge, button, facts, field, form, heading, loaded, notice, select } from "../lib/widgets.js";
import { bundlesCard } from "./bundles.js";

const themeKey = "comfysmith.theme";

export function applyTheme() {
  document.body.dataset.theme = localStorage.getItem(themeKey) ?? "";
}

export function settingsView() {
  return [heading("Settings", null), h("div.narrow.stack", null, h("section.card", null, modelSettings()), bundlesCard(), browserCard())];
}

/** Shows the model settings over another view, until they are saved or dismissed. */
export function modelDialog() {
  return dialog("Settings", modelSettings);
}

/**
 * The language models in force, and the form that changes them.
 * @param {() => unknown} [onSaved]
 */
function modelSettings(onSaved) {
  return loaded(async (reload) => {
    const title = h("h2.grow", null, "Language model");
    if (!(await call("session", {})).unlocked) return [title, unlockForm(reload)];
    const settings = await call("settings/show", {});
    const models = [...new Set(Object.values(settings.stages ?? {}))];
    return [
      h("div", null,
        h("div.row", null, title, models.length ? badge("good", "Set up") : badge("", "None")),
        h("p.dim", null, "Running, checking and most repairs need none. Free-form edits and forging do.")),
      settings.problem && notice("bad", settings.problem.message, settings.problem.hint),
      facts(models.map((model) => [model, Object.keys(settings.stages).filter((stage) => settings.stages[stage] === model).join(", ")])),
      modelForm(settings, reload, onSaved ?? reload),
    ];
  });
}

/**
 * @param {Go<"llm.Settings">} settings
 * @param {() => Promise<void>} reload
 * @param {() => unknown} onSaved
 */
function modelForm({ providers, profiles, ...settings }, reload, onSaved) {
  const inUse = providers.find(({ name }) => settings.model?.startsWith(`${name}:`)) ?? providers.find(({ source }) => source) ?? providers[0];
  const provider = select(providers.map(({ name }) => name), { value: inUse.name });
  const url = h("input", { spellcheck: false });
  const key = h("input", { type: "password", autocomplete: "new-password" });
  const model = h("input", { value: settings.model?.replace(`${inUse.name}:`, "") ?? "", placeholder: "The provider's default", spellcheck: false });
  const profile = select([["", "None"], ...profiles], { value: settings.profile ?? "" });
  const forget = button("Forget the key", () => act("settings/save", { provider: provider.value, key: "" }).then(reload), { kind: "quiet" });

  const chosen = () => providers[provider.selectedIndex];
  const showProvider = () => {
    url.value = chosen().base_url;
    key.placeholder = chosen().has_key ? "A key is set. Type another to replace it." : "";
    forget.hidden = !chosen().has_key;
  };
  provider.onchange = showProvider;
  showProvider();

  return form([
    h("div.columns", null, field("Provider", provider), field("Model", model)),
    field("API key", key, "It is kept on the server, and never sent back to a browser."),
    h("details", null, h("summary", null, "More"), h("div.columns", null,
      field("Base URL", url), field("Profile", profile, "Gives each stage its own model. A model named above wins."))),
  ], "Save", async () => {
    const { problem } = await act("settings/save", {
      provider: provider.value,
      base_url: url.value === chosen().base_url ? undefined : url.value,
      key: key.value.trim() || undefined,
      model: model.value.trim() && `${provider.value}:${model.value.trim()}`,
      profile: profile.value,
    });
    toast("Saved");
    await (problem ? reload() : onSaved());
  }, { others: forget });
}

function browserCard() {
  const theme = select([["", "As the system"], ["light", "Light"], ["dark", "Dark"]], { value: localStorage.getItem(themeKey) ?? "" });
  theme.onchange = () => {
    localStorage.setItem(themeKey, theme.value);
    applyTheme();
  };
  const lock = async () => {
    keepToken(null);
    await call("session", {}); // which takes the cookie back
    location.reload();
  };
  return h("section.card", null, loaded(async () => {
    const { unlocked, project } = await call("session", {});
    return [
      h("h2", null, "This browser"),
      h("div.columns", null, field("Theme", theme), h("div")),
      facts([["Project", project], ["HTTP API", h("a", { href: "openapi.json" }, "openapi.json")]]),
      unlocked && h("div.row", null, button("Forget the token", lock, { icon: "lock" })),
    ];
  }));
}
