// Moves the markers and figures with the sliders, and asks explorer.py for example pairs.
const EXAMPLES_AT_ONCE = 2;
const LISTS = {
  inside: ["Just inside the line", "No pairs match."],
  outside: ["Just outside the line", "No pairs were sampled beyond this setting."],
  false: ["Matched, but labelled different or similar", "None."],
  missed: ["Missed, but labelled same", "None."],
};

// What matches lies to the marker's `side`.
function chart(side, alt) {
  const [image, marker] = [element("img", { alt }), element(`div.marker.${side}`)];
  function place({ src, left, right, top, bottom, low, high }, value) {
    const at = left + ((right - left) * (Math.min(Math.max(value, low), high) - low)) / (high - low);
    const edges = side === "left" ? [top, 1 - at, 1 - bottom, left] : [top, 1 - right, 1 - bottom, at];
    marker.style.inset = edges.map((edge) => `${100 * edge}%`).join(" ");
    if (image.src !== src) image.src = src;
  }
  return { place, node: element("div.chart", {}, image, marker) };
}

function slider(name, values, step, oninput) {
  const input = element("input", { type: "range", max: values.length - 1, value: step, ariaLabel: name, oninput });
  const output = element("output");
  const update = () => (input.ariaValueText = output.textContent = values[input.value]);
  return { input, update, node: element("label.row.slider", {}, element("strong", {}, name), input, output) };
}

function tile(name, text) {
  const [, value, bounds] = text.match(/^(.*?)(?: \((.*)\))?$/);
  const size = /^[\d.,]+$/.test(value) ? "figure" : "figure.words";
  return element("div.tile", {}, element("div.quiet", {}, name), element(`div.${size}`, {}, value), element("div.quiet", {}, bounds));
}

function exampleList(view, kind, examples) {
  const [title, none] = LISTS[kind];
  const count = kind === "false" || kind === "missed" ? ` (${examples.length})` : "";
  const cards = element("div.cards", {}, !examples.length && element("p.quiet", {}, none));
  const more = button("Show more", () => add(3 * EXAMPLES_AT_ONCE));
  function add(many) {
    for (const { files, names, evidence, label } of examples.splice(0, many)) {
      const holders = names.map(() => element("div.thumbnail"));
      const sides = names.map((name, k) => element("div", {}, holders[k], fileName(name)));
      const about = element("div.row", {}, element("span.wide", {}, evidence), label && element(`span.badge.${label}`, {}, `labelled ${label}`));
      const onclick = () => compareInDialog(view, files, evidence);
      cards.append(element("button.card", { type: "button", onclick }, element("div.columns", {}, ...sides), about));
      view.thumbnails(holders, "thumbnails", ...files);
    }
    more.hidden = !examples.length;
  }
  add(EXAMPLES_AT_ONCE);
  return element(`section.${kind}`, {}, element("h4", {}, title + count), cards, more);
}

function explore(view, state) {
  const { ths, cutoffs } = state;
  const setting = () => cutoff.input.valueAsNumber * ths.length + th.input.valueAsNumber;
  let [asking, listed] = [false, null];

  // One request at a time, so that dragging a slider leaves no queue behind.
  async function list() {
    if (asking || listed === setting()) return;
    [asking, listed] = [true, setting()];
    const found = await view.command("examples", listed);
    asking = false;
    if (listed !== setting()) return list();
    lists.replaceChildren(...Object.keys(found ?? {}).map((kind) => exampleList(view, kind, found[kind])));
    lists.dataset.setting = state.settings[listed].name;
    lists.ariaBusy = false;
  }

  function update() {
    const [step, line] = [th.input.valueAsNumber, cutoff.input.valueAsNumber];
    const figures = state.settings[setting()];
    th.update();
    cutoff.update();
    // A histogram's marker stands between two bars.
    if (cutoffs.length) histogram.place(state.histograms[step], state.bars[line] - 0.5);
    else histogram.place(state.histograms[0], ths[step] + 0.5);
    if (state.curves.length) curves.place(state.curves[line], ths[step]);
    tiles.replaceChildren(
      tile("Precision", figures.precision),
      tile("File precision", figures.files),
      tile("Recall", figures.recall),
      tile("Matching pairs", figures.pairs),
      tile("Files flagged", figures.flagged),
      tile("Largest group", `${figures.largest} (files in one chain)`),
    );
    const recommended = setting() === state.recommended;
    standing.textContent = recommended && state.certified ? "certified" : "not certified";
    standing.classList.toggle("calib-same", recommended && state.certified);
    back.disabled = recommended;
    written.textContent = "";
    view.root.dataset.setting = figures.name;
    lists.ariaBusy = listed !== setting() || asking;
    list();
  }

  function recommend() {
    [cutoff.input.value, th.input.value] = [Math.floor(state.recommended / ths.length), state.recommended % ths.length];
    update();
  }

  const th = slider("th", ths, state.start % ths.length, update);
  th.input.dataset.first = "";
  const cutoff = slider("cutoff", cutoffs.length ? cutoffs : [0], Math.floor(state.start / ths.length), update);
  const histogram = chart(cutoffs.length ? "right" : "left", "The histogram; what matches is shaded");
  const curves = chart("left", "Precision and recall at each threshold");
  const back = Object.assign(button("Back to recommended", recommend), { hidden: state.recommended === null });
  const [exporter, written] = exportButton(view, "Export config", () => [setting()]);
  const [tiles, lists] = [element("div.tiles"), element("div.lists")];
  const standing = element("span.badge.verdict");
  const parts = [
    element("div.row", {}, element("span.wide.quiet.library", {}, state.library), keysHint()),
    element("div.verdict", {}, element("h3", {}, state.summary), ...state.notes.map((note) => element("div", {}, ...prose(note)))),
    element("div.quiet.verdict", {}, ...prose(state.advice)),
    element("div.bar", {}, element("div.row", {}, th.node, cutoffs.length && cutoff.node, standing, back, exporter), written),
    tiles,
    element("div.charts", {}, histogram.node, state.curves.length ? curves.node : element("p.missing", {}, "Precision and recall are drawn here once there are enough labels.")),
    glossary("th", cutoffs.length && "cutoff", "Precision", "File precision", "Recall"),
    element("div.quiet", {}, `Ranges are 95% intervals. ${state.searched} Click a pair to compare it closely.`),
    lists,
  ];
  update();
  return parts;
}

function explorerView(model, el) {
  const view = openView(model, el, "explorer");
  // Wherever the focus is, these move th.
  const nudge = (by) => () => {
    const input = view.root.querySelector("input");
    input?.focus({ preventScroll: true });
    input?.stepUp(by);
    input?.dispatchEvent(new Event("input"));
  };
  listen(view.root, () => ({ arrowleft: nudge(-1), arrowright: nudge(1) }));
  let parts = [];
  async function draw() {
    const state = await view.command("state");
    if (!state) return;
    for (const part of parts) part.remove();
    view.root.append(...(parts = explore(view, state)));
    if (OWN_PAGE || document.activeElement === view.root) view.root.querySelector("input").focus({ preventScroll: true });
  }
  view.root.append(staleNotice(view, draw));
  draw();
  return view.close;
}
