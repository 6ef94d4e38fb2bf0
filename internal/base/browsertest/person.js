// Finds things on a page as a person does. Page's methods call it as `person`.
(() => {
  /**
   * @param {string} selector
   * @param {Document | ShadowRoot} root
   * @returns {HTMLElement[]}
   */
  function all(selector, root = document) {
    const inside = [...root.querySelectorAll("*")].flatMap((host) => (host.shadowRoot ? all(selector, host.shadowRoot) : []));
    return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector)), ...inside];
  }

  /** @param {string | null | undefined} text */
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();

  /**
   * The usable controls with this name, or failing that, whose name begins so.
   * Later ones come first: a dialog or the newest answer lies on top.
   * @param {string} selector
   * @param {string} name
   */
  function named(selector, name) {
    const usable = all(selector).filter((control) => !control.matches(":disabled") && control.checkVisibility()).reverse();
    /** @param {HTMLElement & {labels?: NodeListOf<HTMLElement>}} control */
    const nameOf = (control) => tidy(control.ariaLabel ?? (control.labels?.[0] ?? control).innerText);
    const exact = usable.filter((control) => nameOf(control) === name);
    return exact.length > 0 ? exact : usable.filter((control) => nameOf(control).startsWith(name));
  }

  const person = {
    all,
    aimed: { x: 0, y: 0 },
    /** @type {HTMLElement | undefined} what was aimed at, until a click reaches it */
    target: undefined,

    text: () => tidy([document.body, ...all(":host > :not(style)")].map((part) => part.innerText).join(" ")),

    /** @param {string} label */
    field: (label) => /** @type {HTMLInputElement | undefined} */ (named("input, textarea, select", label)[0]),

    /**
     * Sets `aimed` to a point where a click would reach the control.
     * @param {string} name
     */
    aim: (name) =>
      named("button, a, summary, input[type=checkbox], input[type=radio]", name).some((control) => {
        control.scrollIntoView({ block: "nearest", behavior: "instant" });
        const box = control.getBoundingClientRect();
        person.target = control;
        person.aimed = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
        return control.contains(/** @type {Document} */ (control.getRootNode()).elementFromPoint(person.aimed.x, person.aimed.y));
      }),

    /**
     * Picks a list's option and returns true, or readies a field for typing.
     * @param {string} label
     * @param {string} text
     */
    begin(label, text) {
      const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (person.field(label));
      field.focus();
      if (field instanceof HTMLSelectElement) {
        field.selectedIndex = [...field.options].findIndex((option) => option.text === text);
        field.dispatchEvent(new Event("change", { bubbles: true }));
        return true;
      }
      field.select();
      return false;
    },
  };
  // The page may shift between aiming and clicking. A click that would land elsewhere is dropped.
  addEventListener("click", (event) => {
    if (!person.target || !event.isTrusted) return;
    if (event.composedPath().includes(person.target)) {
      person.target = undefined;
    } else {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  }, true);
  // Nobody is there to confirm leaving a page.
  addEventListener("beforeunload", (event) => event.stopImmediatePropagation(), true);
  Object.assign(window, { person });
})();
