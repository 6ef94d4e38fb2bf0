// Calls that may need the token or the person's approval, and ask for them.
import { call, Fault, keepToken } from "./api.js";
import { h } from "./dom.js";
import { confirm, dialog } from "./overlay.js";
import { field, form } from "./widgets.js";

/** @import { CallOptions } from "./api.js" */

/**
 * Whether an error says that the token is needed.
 * @param {unknown} error
 */
export function locked(error) {
  return error instanceof Fault && ["TOKEN_REQUIRED", "HOST_FORBIDDEN"].includes(error.code);
}

/**
 * A form that takes the token, or the whole link that holds it.
 * @param {() => unknown} done
 */
export function unlockForm(done) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  return form([
    h("p", null, "Approval, installs and settings need the link that comfysmith printed in the console when it started. Open it, or paste it here. This browser will remember."),
    field("Link or token", input),
  ], "Unlock", async () => {
    const typed = input.value.trim();
    const token = new URLSearchParams(typed.split("#")[1]).get("token") ?? typed;
    keepToken(/^[ -~]+$/.test(token) ? token : null); // a header can hold nothing else
    const session = await call("session", {}).catch((error) => (locked(error) ? null : Promise.reject(error)));
    if (!session?.unlocked) {
      keepToken(null);
      throw new Error("That is not this server's token.");
    }
    dispatchEvent(new Event("comfysmith-unlocked"));
    await done();
  }, { icon: "lock" });
}

/**
 * Is `call`, but asks the person for whatever the server says it needs, and goes
 * on. If they decline it throws an AbortError, which buttons and forms keep quiet.
 * @template {Route} Name
 * @param {Name} route
 * @param {RequestOf<Name>} request
 * @param {CallOptions} [options]
 * @returns {Promise<ResultOf<Name>>}
 */
export async function act(route, request, options = {}) {
  const approvals = [...(options.approvals ?? [])];
  for (;;) {
    try {
      return await call(route, request, { ...options, approvals });
    } catch (error) {
      const asked = error instanceof Fault && error.code === "CONSENT_REQUIRED" && /** @type {Go<"httpapi.Approval"> | undefined} */ (error.details);
      let agreed;
      if (locked(error)) {
        agreed = await dialog("Unlock this browser", (close) => unlockForm(() => close(true)));
      } else if (asked && asked.approve) {
        agreed = await confirm(asked.question, h("ul.list.boxed", null, asked.details.map((line) => h("li", null, line))), "Approve");
        approvals.push(asked.approve);
      } else {
        throw error;
      }
      if (!agreed) throw new DOMException("Not approved.", "AbortError");
    }
  }
}
