// The kind, the target and the recipe. controls.py stores them, and another notebook may change them.
function controlsView(model, el) {
  const view = openView(model, el, "controls");
  let state;

  async function choose(call, ...args) {
    view.calm();
    view.root.ariaBusy = true;
    draw((await view.command(call, ...args)) ?? state);
    view.root.ariaBusy = false;
  }

  function fill(select, options, chosen) {
    select.replaceChildren(...options.map(([value, text]) => element("option", { value, selected: value === chosen }, text)));
    select.disabled = options.length < 2;
  }

  function draw(next) {
    if (!next) return;
    if (state && (state.keywords !== next.keywords || state.recipe !== next.recipe)) changed.hidden = false;
    state = next;
    about.replaceChildren(element("strong", {}, state.library), ` · ${state.root} · ${state.holds}`);
    fill(kind, Object.entries(state.kinds), state.kind);
    fill(target, Object.entries(state.targets), state.target);
    fill(recipe, state.recipes.map((name) => [name, name]), state.recipe);
    Object.assign(value, { hidden: state.value === true, value: Number(state.value), step: ["f_beta", "cost"].includes(state.target) ? 0.5 : 0.01 });
    rehash.hidden = true;
    keywords.textContent = state.keywords;
  }

  const field = (name, ...inputs) => element("label.row", {}, element("strong", {}, name), ...inputs);
  const kind = element("select", { ariaLabel: "Kind", onchange: () => choose("choose_kind", kind.value) });
  const target = element("select", { ariaLabel: "Target", onchange: () => choose("choose_target", target.value, null) });
  const value = element("input", { type: "number", min: 0, ariaLabel: "Value of the target", onchange: () => choose("choose_target", state.target, value.valueAsNumber) });
  // Hashing takes a while, so it waits for the button.
  const recipe = element("select", { ariaLabel: "Recipe", onchange: () => (rehash.hidden = recipe.value === state.recipe) });
  const rehash = Object.assign(button("Hash with it", () => choose("choose_recipe", recipe.value)), { hidden: true, className: "calib-primary", title: "Your labels and the earlier hashes are kept." });
  const [about, keywords] = [element("div.quiet"), element("code")];
  const changed = element("div.notice", { role: "status", hidden: true }, "Any results below are for the earlier choice. To bring them up to date, choose Run All Cells from the Run menu.");
  view.root.append(
    about,
    element("div.row.fields", {}, field("Kind", kind), field("Target", target, value), element("div.row", {}, field("Recipe", recipe), rehash)),
    element("div.quiet", {}, "In your own code, that is ", keywords, "."),
    changed,
  );
  view.command("state").then(draw);
  view.poll(async () => {
    const [before, next] = [state, await view.load("state")];
    if (before === state && JSON.stringify(next) !== JSON.stringify(state)) draw(next);
  });
  return view.close;
}
