// Leads from step to step. Three of the steps are the other views, which guide.py holds.
const STEPS = { label: "Label", result: "Result", explore: "Explore", export: "Export", review: "Review" };
const VIEWS = { label: labellerView, explore: explorerView, review: reviewView };
const STEP_CALLS = { result: "result", export: "config" };

function guideView(model, el) {
  const view = openView(model, el, "guide");
  const { root } = view;
  let library, step, kind, enter, closeStep, drawnAt, going = 0;
  const [tabs, kinds, stage, about] = [element("nav.row.steps"), element("div.row.tools"), element("div.stage"), element("span.wide.about")];

  function mount(name, onward) {
    const inner = { send: (request) => model.send({ ...request, view: name }), on: model.on.bind(model), off: model.off.bind(model) };
    closeStep = VIEWS[step](inner, stage, onward);
    stage.firstChild.focus({ preventScroll: true });
  }

  function show(own) {
    enter = own.enter;
    stage.replaceChildren(element(`div.step.${step}`, {}, ...own.parts));
    if (OWN_PAGE || root.contains(document.activeElement) || document.activeElement === document.body) root.focus({ preventScroll: true });
  }

  function showExport(config) {
    const [own, other] = [going, config.rest.find((name) => name !== kind)];
    const write = async () => {
      enter = null;
      const written = await view.command("export", kind);
      if (own === going) showExport(written ?? config);
    };
    const following = other ? [`Go on to the ${library.kinds[other]}`, () => go("label", other)] : ["Review the duplicates", () => go("review")];
    show(exportStep(config, write, following, go));
  }

  function draw(found) {
    drawnAt = found.version;
    if (step === "result") show(resultStep(found, go));
    else showExport(found);
  }

  // The other steps are views, which follow the store by themselves.
  async function followStore() {
    const shown = going;
    if (!drawnAt) return;
    const version = await view.load("version");
    if (shown !== going || version === drawnAt) return;
    [drawnAt, enter] = [version, null];
    view.calm();
    stage.replaceChildren(element("p.missing", {}, "The library or its labels have changed."));
    const found = await view.command(STEP_CALLS[step], kind);
    if (found && shown === going) draw(found);
  }

  async function go(to, of = kind) {
    const own = ++going;
    closeStep?.();
    [step, kind, enter, closeStep, drawnAt] = [to, of, null, null, null];
    if (OWN_PAGE) history.replaceState(null, "", `#${kind}-${step}`);
    view.calm();
    delete root.dataset.step;
    if (own > 1 || OWN_PAGE) root.focus({ preventScroll: true });
    stage.replaceChildren(element("p.missing", {}, "Loading…"));
    describe();
    const found = await (step in VIEWS ? view.command("open_view", step, kind) : view.command(STEP_CALLS[step], kind));
    if (own !== going) return;
    stage.replaceChildren();
    if (found && step in VIEWS) mount(found, () => go("result"));
    else if (found) draw(found);
    if (step === "explore") enter = () => go("export");
    root.dataset.step = step;
  }

  function move(by) {
    const to = Object.keys(STEPS)[Object.keys(STEPS).indexOf(step) + by];
    if (library && to) go(to);
  }

  function describe() {
    const pressed = (node, on) => (node.setAttribute("aria-pressed", on), node);
    const next = step === "explore" ? primary("Next", () => move(1)) : button("Next", () => move(1), "]");
    tabs.replaceChildren(
      ...Object.entries(STEPS).map(([name, text], n) => pressed(button(`${n + 1} ${text}`, () => go(name)), name === step)),
      element("span.turn", {}, Object.assign(button("Back", () => move(-1), "["), { disabled: step === "label" }), Object.assign(next, { disabled: step === "review" })),
    );
    const names = Object.entries(library.kinds);
    kinds.replaceChildren(...(names.length > 1 ? names.map(([name, noun]) => pressed(button(noun, () => go(step, name)), name === kind)) : []));
    about.replaceChildren(element("strong", {}, library.name), ` ${library.holds}`);
    about.title = library.holds;
  }

  root.append(element("div.row.head", {}, tabs, about, kinds), stage);
  listen(root, () => ({ "[": () => move(-1), "]": () => move(1), enter }));
  view.poll(followStore);
  view.command("state").then((first) => {
    if (!(library = first)) return;
    const [of, to] = OWN_PAGE ? location.hash.slice(1).split("-") : [];
    if (Object.hasOwn(STEPS, to) && Object.hasOwn(first.kinds, of)) go(to, of);
    else go(first.step, first.kind);
  });
  return () => (closeStep?.(), view.close());
}
