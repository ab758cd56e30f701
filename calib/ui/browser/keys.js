// The keys of a view, and keeping them from JupyterLab, where D, M and Z delete and change cells.

// `keys` maps a key, in lower case, to what it does. `root` takes them while it has the focus.
function listen(root, keys) {
  root.classList.add("calib-keyed");
  root.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (isShortcut(event)) return;
    // Whatever is typed into a field is the field's.
    if (event.target.matches("input:not([type=range], [type=checkbox], [type=radio]), textarea")) return;
    const ownUse = event.target.matches("input") ? /^arrow/ : event.target.matches("button") ? /^( |enter)$/ : null;
    const action = ownUse?.test(key) ? null : keys()[key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || key.startsWith("arrow")) action();
  });
}

// Such as Ctrl+S, or Shift+Enter to run a cell. No view has a use for one.
function isShortcut(event) {
  return event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");
}

function keysHint() {
  const held = element("span.holding", {}, "The keys work here. ", element("kbd", {}, "Esc"), "leaves");
  return element("span.keys", { hidden: OWN_PAGE }, element("span.hint", {}, "Click here to use the keys"), held);
}

// JupyterLab gives the focus to the active cell whenever its tab comes back, and at other times.
// A view with keys takes it from its cell again, until Escape hands the keys over.
function keepKeys(root, signal) {
  let [last, released, lastHere] = [root, false, false];
  const on = (type, handler) => window.addEventListener(type, handler, { capture: true, signal });
  const cell = () => root.closest(".jp-Cell");

  function lacksFocus() {
    const now = document.activeElement;
    if (released || !root.matches(".calib-keyed") || !cell()?.matches(".jp-mod-active") || !root.offsetParent) return false;
    if (root.parentElement.closest(".calib-view")) return false;
    return now === cell() || now.matches(".jp-Notebook") && now.contains(root) || (now === document.body && lastHere);
  }

  function take() {
    const places = [root.querySelector("dialog[open]"), last !== root && last, root.querySelector("[data-first]"), root.querySelector(".calib-view"), root];
    for (const place of places) if (place && lacksFocus()) place.focus({ preventScroll: true });
  }

  on("focusin", ({ target }) => {
    lastHere = root.contains(target);
    if (lastHere) last = target;
    if (target !== cell()) released = false;
    if (lacksFocus()) queueMicrotask(take);
  });
  on("keydown", (event) => {
    // The view alone is not enough, since JupyterLab has shortcuts for whatever has the focus.
    const editing = event.key.toLowerCase() === "z" || (event.target.matches("input") && /^[acvx]$/.test(event.key));
    for (let own = event.target; root.contains(own); own = own.parentElement) own.toggleAttribute("data-lm-suppress-shortcuts", !isShortcut(event) || editing);
    if (isShortcut(event) || !lacksFocus()) return;
    take();
    if (!root.contains(document.activeElement) || event.key === "Tab") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", event));
  });
  root.addEventListener("keydown", (event) => {
    // JupyterLab cancels Enter in any field of a cell.
    if (event.key === "Enter" && event.target.matches("input")) event.target.dispatchEvent(new Event("change"));
    if (event.key !== "Escape" || root.querySelector("dialog[open]")) return;
    released = true;
    cell()?.focus({ preventScroll: true });
  });
  const sight = new IntersectionObserver(take);
  sight.observe(root);
  signal.addEventListener("abort", () => sight.disconnect());
}
