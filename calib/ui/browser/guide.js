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
const TRIALS = { plain: "Checking the plain threshold.", looser: "Checking the looser rule." };
const EXPORTED_AFTER = "If it passes, it is exported.";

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
  let role = null; // of the offer that the labelling is for, if it is for one
  let onEnter = null;
  let closeInnerView = null;
  let drawnVersion = null; // of the library and its labels, for a step that is drawn here
  let visits = 0; // a reply that was asked for in an earlier visit is dropped

  function showNote(text) {
    stage.replaceChildren(element("p.missing", {}, text));
  }

  // `name` tells guide.py which of its views a request is for. `onward` follows its labelling.
  function mountInnerView(name, onward) {
    const innerModel = {
      send: (request) => model.send({ ...request, view: name }),
      on: model.on.bind(model),
      off: model.off.bind(model),
    };
    closeInnerView = STEPS[step].render(innerModel, stage, onward);
    stage.firstChild.focus({ preventScroll: true });
  }

  function showStep({ parts, enter }) {
    onEnter = enter;
    stage.replaceChildren(element(`div.step.${step}`, {}, ...parts));
    const focused = document.activeElement;
    if (STANDALONE || root.contains(focused) || focused === document.body) view.focus();
  }

  // What the buttons of a step can do. Of the other kinds, the `rest` are still to do.
  function actionsFor({ rest: [toDo], exported: [toReview] }) {
    const to = (text, nextStep, nextKind) => ({ text, action: () => goTo(nextStep, nextKind) });
    const onward = toDo && to(`Go on to the ${library.kinds[toDo]}`, "label", toDo);
    const back = toReview && to(`Review the ${library.kinds[toReview]}`, "review", toReview);
    const following = onward || to("Review the copies", "review");
    return { goTo, take, keepGoing, following, otherKind: onward || back };
  }

  function draw(found) {
    drawnVersion = found.version;
    library.open[kind] = found.open;
    drawHeader();
    showStep((step === "result" ? resultStep : exportStep)(found, actionsFor(found)));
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

  // Leaves the present step for that one, and gives the number of the visit.
  function enter(nextStep, nextRole = null) {
    closeInnerView?.();
    closeInnerView = null;
    onEnter = null;
    drawnVersion = null;
    step = nextStep;
    role = nextRole;
    if (STANDALONE)
      history.replaceState(null, "", `#${[kind, step, role].filter(Boolean).join("-")}`);
    view.clearProblem();
    delete root.dataset.step;
    if (visits > 0 || STANDALONE) view.focus();
    showNote("Loading…");
    drawHeader();
    return ++visits;
  }

  // `method` may stand in for the step's own, to do something first.
  async function goTo(nextStep, nextKind = kind, method = STEPS[nextStep].method) {
    kind = nextKind;
    const visit = enter(nextStep);
    const found = await (method
      ? view.command(method, kind)
      : view.command("open_view", step, kind));
    if (visit !== visits) return;
    stage.replaceChildren();
    if (found && method) draw(found);
    else if (found) mountInnerView(found, () => goTo("result"));
    if (step === "explore") onEnter = () => goTo("export");
    root.dataset.step = step;
  }

  // Exports the offer with that role, after any answers that it still needs.
  async function take(offerRole) {
    const visit = enter("export");
    const found = await view.command("take", kind, offerRole);
    if (visit !== visits) return;
    if (found?.view) enter("label", offerRole);
    stage.replaceChildren();
    if (found?.view) mountInnerView(found.view, () => goTo("export", kind, "finish"));
    else if (found) draw(found);
    root.dataset.step = step;
  }

  async function keepGoing() {
    onEnter = null;
    if (await view.command("keep_going", kind)) goTo("label");
  }

  function openSteps(ofKind = kind) {
    return library.open[ofKind] ?? STEP_NAMES;
  }

  // The nearest step in that direction that is of any use.
  function neighbour(direction) {
    const names = STEP_NAMES.filter((name) => name === step || openSteps().includes(name));
    return names[names.indexOf(step) + direction];
  }

  function moveBy(direction) {
    if (library && neighbour(direction)) goTo(neighbour(direction));
  }

  function drawHeader() {
    const back = button("Back", () => moveBy(-1), { key: "[", disabled: !neighbour(-1) });
    const next =
      step === "explore"
        ? primaryButton("Next", () => moveBy(1), { key: "enter" })
        : button("Next", () => moveBy(1), { key: "]", disabled: !neighbour(1) });
    function stepTab(name, n) {
      const node = tab(`${n + 1} ${STEPS[name].title}`, () => goTo(name), name === step);
      node.disabled = name !== step && !openSteps().includes(name);
      return node;
    }
    tabs.replaceChildren(...STEP_NAMES.map(stepTab), element("span.turn", {}, back, next));

    const kinds = Object.keys(library.kinds);
    const stepFor = (name) => (openSteps(name).includes(step) ? step : openSteps(name).at(-1));
    const kindTab = (name) =>
      tab(library.kinds[name], () => goTo(stepFor(name), name), name === kind);
    kindTabs.replaceChildren(...(kinds.length > 1 ? kinds.map(kindTab) : []));
    const [subject, text] = role
      ? [TRIALS[role], EXPORTED_AFTER]
      : [`${library.name}:`, library.holds];
    about.replaceChildren(element("strong", {}, subject), ` ${text}`);
    about.title = text;
  }

  // A page that is reloaded opens at the step that its address names.
  function start(state) {
    if (!state) return stage.replaceChildren();
    library = state;
    const [namedKind, namedStep, namedRole] = STANDALONE ? location.hash.slice(1).split("-") : [];
    const isNamed = Object.hasOwn(STEPS, namedStep) && Object.hasOwn(state.kinds, namedKind);
    if (!isNamed || !openSteps(namedKind).includes(namedStep)) return goTo(state.step, state.kind);
    kind = namedKind;
    return Object.hasOwn(TRIALS, namedRole) ? take(namedRole) : goTo(namedStep);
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
