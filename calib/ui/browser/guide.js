// Leads from step to step. Three of the steps are the other views, which guide.py holds.
import { button, element, primaryButton } from "./elements.js";
import { explorerView } from "./explorer.js";
import { STANDALONE } from "./host.js";
import { listen } from "./keys.js";
import { labellerView } from "./labeller.js";
import { reviewView } from "./review.js";
import { exportStep, resultStep } from "./steps.js";
import { openView } from "./widget.js";

// A step is either another view, or is drawn here from what a `method` of guide.py gives.
const STEPS = {
  label: { title: "Label", render: labellerView },
  result: { title: "Result", method: "result" },
  explore: { title: "Explore", render: explorerView },
  export: { title: "Export", method: "config" },
  review: { title: "Review", render: reviewView },
};
const STEP_NAMES = Object.keys(STEPS);

function tab(text, onclick, isCurrent) {
  const node = button(text, onclick);
  node.setAttribute("aria-pressed", isCurrent);
  return node;
}

export function guideView(model, parent) {
  const view = openView(model, parent, "guide");
  const { root } = view;
  const tabs = element("nav.row.steps");
  const about = element("span.wide.about");
  const kindTabs = element("div.row.tools");
  const stage = element("div.stage");
  let library; // what `Guide.state` in guide.py gave
  let step;
  let kind;
  let onEnter = null;
  let closeInnerView = null;
  let drawnVersion = null; // of the library and its labels, for a step that is drawn here
  let visits = 0; // a reply that was asked for in an earlier visit is dropped

  function showNote(text) {
    stage.replaceChildren(element("p.missing", {}, text));
  }

  // `name` tells guide.py which of its views a request is for.
  function mountInnerView(name) {
    const innerModel = {
      send: (request) => model.send({ ...request, view: name }),
      on: model.on.bind(model),
      off: model.off.bind(model),
    };
    closeInnerView = STEPS[step].render(innerModel, stage, () => goTo("result"));
    stage.firstChild.focus({ preventScroll: true });
  }

  function showStep({ parts, enter }) {
    onEnter = enter;
    stage.replaceChildren(element(`div.step.${step}`, {}, ...parts));
    const focused = document.activeElement;
    if (STANDALONE || root.contains(focused) || focused === document.body) view.focus();
  }

  function showExport(config) {
    const visit = visits;
    async function write() {
      onEnter = null;
      const written = await view.command("export", kind);
      if (visit === visits) showExport(written ?? config);
    }
    const otherKind = config.rest.find((name) => name !== kind);
    const following = otherKind
      ? { text: `Go on to the ${library.kinds[otherKind]}`, action: () => goTo("label", otherKind) }
      : { text: "Review the duplicates", action: () => goTo("review") };
    showStep(exportStep(config, { write, following, goTo }));
  }

  function draw(found) {
    drawnVersion = found.version;
    if (step === "result") showStep(resultStep(found, goTo));
    else showExport(found);
  }

  // Draws the step again once the store has changed. An inner view sees to that by itself.
  async function followStore() {
    if (!drawnVersion) return;
    const visit = visits;
    const version = await view.load("version");
    if (visit !== visits || version === drawnVersion) return;
    drawnVersion = version;
    onEnter = null;
    view.clearProblem();
    showNote("The library or its labels have changed.");
    const found = await view.command(STEPS[step].method, kind);
    if (found && visit === visits) draw(found);
  }

  async function goTo(nextStep, nextKind = kind) {
    const visit = ++visits;
    closeInnerView?.();
    closeInnerView = null;
    onEnter = null;
    drawnVersion = null;
    step = nextStep;
    kind = nextKind;
    if (STANDALONE) history.replaceState(null, "", `#${kind}-${step}`);
    view.clearProblem();
    delete root.dataset.step;
    if (visit > 1 || STANDALONE) view.focus();
    showNote("Loading…");
    drawHeader();

    const { method } = STEPS[step];
    const found = await (method
      ? view.command(method, kind)
      : view.command("open_view", step, kind));
    if (visit !== visits) return;
    stage.replaceChildren();
    if (found && method) draw(found);
    else if (found) mountInnerView(found);
    if (step === "explore") onEnter = () => goTo("export");
    root.dataset.step = step;
  }

  function moveBy(steps) {
    const nextStep = STEP_NAMES[STEP_NAMES.indexOf(step) + steps];
    if (library && nextStep) goTo(nextStep);
  }

  function drawHeader() {
    const back = button("Back", () => moveBy(-1), { key: "[", disabled: step === "label" });
    const next =
      step === "explore"
        ? primaryButton("Next", () => moveBy(1), { key: "enter" })
        : button("Next", () => moveBy(1), { key: "]", disabled: step === "review" });
    const stepTab = (name, n) =>
      tab(`${n + 1} ${STEPS[name].title}`, () => goTo(name), name === step);
    tabs.replaceChildren(...STEP_NAMES.map(stepTab), element("span.turn", {}, back, next));

    const kinds = Object.keys(library.kinds);
    const kindTab = (name) => tab(library.kinds[name], () => goTo(step, name), name === kind);
    kindTabs.replaceChildren(...(kinds.length > 1 ? kinds.map(kindTab) : []));
    about.replaceChildren(element("strong", {}, library.name), ` ${library.holds}`);
    about.title = library.holds;
  }

  // A page that is reloaded opens at the step that its address names.
  function start(state) {
    if (!state) return stage.replaceChildren();
    library = state;
    const [namedKind, namedStep] = STANDALONE ? location.hash.slice(1).split("-") : [];
    const isNamed = Object.hasOwn(STEPS, namedStep) && Object.hasOwn(state.kinds, namedKind);
    if (isNamed) goTo(namedStep, namedKind);
    else goTo(state.step, state.kind);
  }

  root.append(element("div.row.head", {}, tabs, about, kindTabs), stage);
  listen(root, () => ({ "[": () => moveBy(-1), "]": () => moveBy(1), enter: onEnter }));
  view.poll(followStore);
  showNote("Loading…");
  view.command("state").then(start);
  return () => {
    closeInnerView?.();
    view.close();
  };
}
