// Draws the pair, and turns keys and clicks into messages for labeller.py.
const ACTIONS = [
  { key: "s", action: "same", text: "Same picture" },
  { key: "d", action: "different", text: "Different" },
  { key: "m", action: "similar", text: "Similar shot" },
  { key: "u", action: "unsure", text: "Unsure" },
  { key: "k", action: "more", text: "Keep going" },
  { key: "z", action: "undo", text: "Undo" },
];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function image(src, alt) {
  const node = element("img", { src, alt });
  await node.decode().catch(() => {});
  return node;
}

async function still(frame) {
  if (!frame) return element("div", { className: "calib-still calib-absent" }, "not playing");
  const className = `calib-still${frame.found ? " calib-found" : ""}`;
  const caption = element("span", {}, `${frame.time} ${frame.found ? "✓ matches" : "no match"}`);
  return element("div", { className }, await image(frame.src, frame.time), caption);
}

function stretch(className, [from, to]) {
  const node = element("div", { className });
  Object.assign(node.style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
  return node;
}

async function figure(side) {
  let shown = element("div", { className: "calib-missing" }, side.problem ?? "");
  if (side.src) shown = await image(side.src, side.name);
  if (!side.plays) return element("figure", {}, shown, element("figcaption", {}, side.name));
  if (side.strip) {
    shown = element("div", { className: "calib-strip" }, ...(await Promise.all(side.strip.map(still))));
  }
  const timeline = element(
    "div",
    { className: "calib-timeline", title: "Grey: where it plays. Blue: where it matches the other." },
    stretch("calib-plays", side.plays),
    ...side.found.map((span) => stretch("calib-found", span)),
  );
  const caption = element("figcaption", {}, `${side.name} (${side.length})`);
  return element("figure", { className: "calib-film" }, caption, shown, timeline);
}

function applies(action, view) {
  if (action === "undo") return true;
  return action === "more" ? !view.pair && view.canContinue : Boolean(view.pair);
}

function render({ model, el }) {
  // The view on screen; null while waiting, so that nobody answers a pair they have not seen.
  let shown = null;

  function act(action) {
    if (!shown || !applies(action, shown)) return;
    model.send({ action, turn: shown.turn });
    shown = null;
    delete root.dataset.ready;
  }

  const buttons = ACTIONS.map(({ key, action, text }) => {
    const button = element("button", { type: "button" }, element("kbd", {}, key), text);
    button.dataset.action = action;
    button.addEventListener("click", () => {
      root.focus({ preventScroll: true });
      act(action);
    });
    return button;
  });
  const pictures = element("div", { className: "calib-pictures" });
  const problem = element("div", { className: "calib-problem", role: "alert" });
  const hint = element("span", { className: "calib-hint" }, "Click here to use the keys");
  const controls = element("div", { className: "calib-controls" }, ...buttons, hint);
  const root = element("div", { className: "calib-labeller", tabIndex: 0 }, pictures, problem, controls);
  // Without this, JupyterLab takes D, M and Z as commands that delete and change cells.
  root.dataset.lmSuppressShortcuts = "true";

  root.addEventListener("keydown", (event) => {
    if (event.key === "Escape") root.closest(".jp-Cell")?.focus();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key === "Backspace" ? "z" : event.key.toLowerCase();
    const binding = ACTIONS.find((candidate) => candidate.key === key);
    if (!binding) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act(binding.action);
  });

  async function show() {
    const view = model.get("view");
    shown = null;
    const figures = await Promise.all(view.sides.map(figure));
    if (view.turn !== model.get("view").turn) return;
    const ending = element("p", { className: "calib-ending" }, view.ending);
    pictures.replaceChildren(...(view.pair ? figures : [ending]));
    buttons[0].lastChild.textContent = view.sides[0]?.plays ? "Same video" : ACTIONS[0].text;
    problem.textContent = view.problem;
    for (const button of buttons) button.hidden = !applies(button.dataset.action, view);
    Object.assign(root.dataset, { pair: view.pair, ready: view.turn });
    shown = view;
  }

  el.append(root);
  model.on("change:view", show);
  show();
  return () => model.off("change:view", show);
}

export default { render };
