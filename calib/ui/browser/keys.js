// The keys of a view, and keeping them from JupyterLab, where D, M and Z delete and change cells.
import { element } from "./elements.js";
import { STANDALONE } from "./host.js";

const TEXT_FIELDS = "input:not([type=range], [type=checkbox], [type=radio]), textarea";

// Makes `root` take keys while it has the focus. `getBindings` gives a mapping of each key, in
// lower case, to what it does now.
export function listen(root, getBindings) {
  root.classList.add("calib-keyed");
  root.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (isShortcut(event) || controlUses(event.target, key)) return;
    const action = getBindings()[key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || key.startsWith("arrow")) action();
  });
}

// Whether the control that has the focus needs this key itself.
function controlUses(control, key) {
  if (control.matches(TEXT_FIELDS)) return true;
  if (control.matches("input")) return key.startsWith("arrow");
  return control.matches("button, summary") && (key === " " || key === "enter");
}

// Whether it is one such as Ctrl+S, or Shift+Enter to run a cell. No view has a use for those.
function isShortcut(event) {
  return (
    event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter")
  );
}

// Says whether the keys go to the view, in a notebook.
export function keysHint() {
  const without = element("span.hint", {}, "Click here to use the keys");
  const holding = element(
    "span.holding",
    {},
    "The keys work here. ",
    element("kbd", {}, "Esc"),
    "leaves",
  );
  return element("span.keys", { hidden: STANDALONE }, without, holding);
}

// Keeps the focus in a view, until Escape hands the keys over or `signal` aborts. JupyterLab gives
// it to the active cell whenever its tab comes back, and at other times.
export function keepKeys(root, signal) {
  let lastFocused = root;
  let focusWasHere = false;
  let released = false;
  const capture = (type, handler) =>
    window.addEventListener(type, handler, { capture: true, signal });
  const cell = () => root.closest(".jp-Cell");

  function hasLostFocus() {
    const wantsKeys = !released && root.matches(".calib-keyed");
    const isActive = cell()?.matches(".jp-mod-active") && root.offsetParent;
    if (!wantsKeys || !isActive) return false;
    if (root.parentElement.closest(".calib-view")) return false; // the outer view takes it back
    const focused = document.activeElement;
    if (focused === document.body) return focusWasHere;
    return focused === cell() || (focused.matches(".jp-Notebook") && focused.contains(root));
  }

  function takeFocusBack() {
    const candidates = [
      root.querySelector("dialog[open]"),
      lastFocused !== root && lastFocused,
      root.querySelector("[data-first]"),
      root.querySelector(".calib-view"),
      root,
    ];
    for (const candidate of candidates) {
      if (candidate && hasLostFocus()) candidate.focus({ preventScroll: true });
    }
  }

  // Marking the view alone is not enough, since JupyterLab has shortcuts for whatever has the focus.
  function suppressJupyterShortcuts(event) {
    const editsField = event.target.matches("input") && /^[acvx]$/.test(event.key);
    const suppress = !isShortcut(event) || editsField || event.key.toLowerCase() === "z";
    for (let node = event.target; root.contains(node); node = node.parentElement) {
      node.toggleAttribute("data-lm-suppress-shortcuts", suppress);
    }
  }

  capture("focusin", ({ target }) => {
    focusWasHere = root.contains(target);
    if (focusWasHere) lastFocused = target;
    if (target !== cell()) released = false;
    if (hasLostFocus()) queueMicrotask(takeFocusBack);
  });
  capture("keydown", (event) => {
    suppressJupyterShortcuts(event);
    if (isShortcut(event) || !hasLostFocus()) return;
    takeFocusBack();
    if (!root.contains(document.activeElement) || event.key === "Tab") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", event));
  });
  root.addEventListener("keydown", (event) => {
    // JupyterLab cancels Enter in any field of a cell.
    if (event.key === "Enter" && event.target.matches("input")) {
      event.target.dispatchEvent(new Event("change"));
    }
    if (event.key !== "Escape" || root.querySelector("dialog[open]")) return;
    released = true;
    cell()?.focus({ preventScroll: true });
  });
  const visibility = new IntersectionObserver(takeFocusBack);
  visibility.observe(root);
  signal.addEventListener("abort", () => visibility.disconnect());
}
