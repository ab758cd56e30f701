// The kind, the target and the recipe. controls.py stores them, and another notebook may change them.
import { element, primaryButton } from "./elements.js";
import { openView } from "./widget.js";

// Fills a list with `options`, which map each value to its text.
function fillSelect(select, options, chosen) {
  const option = ([value, text]) => element("option", { value, selected: value === chosen }, text);
  select.replaceChildren(...Object.entries(options).map(option));
  select.disabled = select.length < 2;
}

function field(name, ...inputs) {
  return element("label.row", {}, element("strong", {}, name), ...inputs);
}

export function controlsView(model, parent) {
  const view = openView(model, parent, "controls");
  let state;

  async function choose(method, ...args) {
    view.clearProblem();
    view.root.ariaBusy = true;
    draw((await view.command(method, ...args)) ?? state);
    view.root.ariaBusy = false;
  }

  function draw(next) {
    if (!next) return;
    if (state && (state.keywords !== next.keywords || state.recipe !== next.recipe)) {
      changed.hidden = false;
    }
    if (!state) waiting.replaceWith(about, fields, usage, changed);
    state = next;
    about.replaceChildren(
      element("strong", {}, state.library),
      ` · ${state.root} · ${state.holds}`,
    );
    fillSelect(kind, state.kinds, state.kind);
    fillSelect(target, state.targets, state.target);
    fillSelect(recipe, Object.fromEntries(state.recipes.map((name) => [name, name])), state.recipe);
    value.hidden = state.value === true; // the knee takes no number
    value.value = Number(state.value);
    value.step = ["f_beta", "cost"].includes(state.target) ? 0.5 : 0.01;
    rehash.hidden = true;
    keywords.textContent = state.keywords;
  }

  async function followStore() {
    const before = state;
    const stored = await view.load("state");
    if (before === state && JSON.stringify(stored) !== JSON.stringify(state)) draw(stored);
  }

  const kind = element("select", { ariaLabel: "Kind" });
  kind.onchange = () => choose("choose_kind", kind.value);
  const target = element("select", { ariaLabel: "Target" });
  target.onchange = () => choose("choose_target", target.value, null);
  const value = element("input", { type: "number", min: 0, ariaLabel: "Value of the target" });
  value.onchange = () => choose("choose_target", state.target, value.valueAsNumber);
  // Hashing takes a while, so it waits for the button.
  const recipe = element("select", { ariaLabel: "Recipe" });
  recipe.onchange = () => {
    rehash.hidden = recipe.value === state.recipe;
  };
  const rehash = primaryButton("Hash with it", () => choose("choose_recipe", recipe.value), {
    hidden: true,
    title: "Your labels and the earlier hashes are kept.",
  });
  const about = element("div.quiet");
  const keywords = element("code");
  const changed = element(
    "div.notice",
    { role: "status", hidden: true },
    "Any results below are for the earlier choice. To bring them up to date, choose Run All Cells from the Run menu.",
  );
  const fields = element(
    "div.row.fields",
    {},
    field("Kind", kind),
    field("Target", target, value),
    element("div.row", {}, field("Recipe", recipe), rehash),
  );
  const usage = element("div.quiet", {}, "In your own code, that is ", keywords, ".");
  // Until Python has answered, there is nothing to choose from.
  const waiting = element("div.quiet", {}, "Loading the controls…");
  view.root.append(waiting);
  view.command("state").then(draw);
  view.poll(followStore);
  return view.close;
}
