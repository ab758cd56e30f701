// Moves the markers and figures with the sliders, and asks explorer.py for example pairs.
import { compareInDialog } from "./comparison.js";
import { button, element, fileName } from "./elements.js";
import { details, glossary } from "./glossary.js";
import { STANDALONE } from "./host.js";
import { keysHint, listen } from "./keys.js";
import { clamp } from "./numbers.js";
import { exportControls, openView, staleNotice } from "./widget.js";

const EXAMPLES_AT_FIRST = 2;
const MORE_EXAMPLES = 6;
const LISTS = {
  inside: { title: "Just inside the line", empty: "No pairs match." },
  outside: { title: "Just outside the line", empty: "No pairs were sampled beyond this setting." },
  false: { title: "Matched, but labelled different or similar", empty: "None.", counted: true },
  missed: { title: "Missed, but labelled same", empty: "None.", counted: true },
};

// A chart with a marker. What matches lies to the marker's `side`, and is shaded.
function chart(side, alt) {
  const image = element("img", { alt });
  const marker = element(`div.marker.${side}`);
  const node = element("div.chart", {}, image, marker);
  // The four edges of the axes are shares of the image. The x axis runs from `low` to `high`.
  function show(drawn, value) {
    node.ariaBusy = !drawn;
    if (!drawn) return;
    const { src, left, right, top, bottom, low, high } = drawn;
    const along = (clamp(value, low, high) - low) / (high - low);
    const line = left + (right - left) * along;
    const from = side === "left" ? left : line;
    const to = side === "left" ? line : right;
    marker.style.inset = [top, 1 - to, 1 - bottom, from].map((edge) => `${100 * edge}%`).join(" ");
    if (image.src !== src) image.src = src;
  }
  return { show, node };
}

// A slider over `values`. Its input holds the place among them, which is `start` at first.
function slider(name, { values, start, oninput }) {
  const input = element("input", {
    type: "range",
    max: values.length - 1,
    value: start,
    ariaLabel: name,
    oninput,
  });
  const output = element("output");
  function showValue() {
    output.textContent = values[input.value];
    input.ariaValueText = values[input.value];
  }
  return {
    input,
    showValue,
    node: element("label.row.slider", {}, element("strong", {}, name), input, output),
  };
}

// One figure, with a `note` below it.
function tile(name, { value, note }) {
  const isNumber = /^[\d.,]+$/.test(value);
  const figure = element(isNumber ? "div.figure" : "div.figure.words", {}, value);
  return element(
    "div.tile",
    {},
    element("div.quiet", {}, name),
    figure,
    element("div.quiet", {}, note),
  );
}

function exampleCard(view, { files, names, evidence, label }) {
  const holders = names.map(() => element("div.thumbnail"));
  const sides = names.map((name, n) => element("div", {}, holders[n], fileName(name)));
  const badge = label && element(`span.badge.${label}`, {}, `labelled ${label}`);
  const about = element("div.row", {}, element("span.wide", {}, evidence), badge);
  const onclick = () => compareInDialog(view, { files, title: evidence });
  view.fillThumbnails(holders, files);
  return element(
    "button.card",
    { type: "button", onclick },
    element("div.columns", {}, ...sides),
    about,
  );
}

function exampleList(view, name, examples) {
  const { title, empty, counted } = LISTS[name];
  const heading = counted ? `${title} (${examples.length})` : title;
  const cards = element("div.cards", {}, !examples.length && element("p.quiet", {}, empty));
  const more = button("Show more", () => addCards(MORE_EXAMPLES));
  const unshown = [...examples];
  function addCards(count) {
    cards.append(...unshown.splice(0, count).map((example) => exampleCard(view, example)));
    more.hidden = !unshown.length;
  }
  addCards(EXAMPLES_AT_FIRST);
  return element(`section.${name}`, {}, element("h4", {}, heading), cards, more);
}

// The parts of the view for one state. A setting is a place in `state.settings`, which runs
// through the ths at each cutoff in turn.
function explorerParts(view, state) {
  const { ths, cutoffs } = state;
  const hasCutoffs = cutoffs.length > 0;
  const thPlace = (setting) => setting % ths.length;
  const cutoffPlace = (setting) => Math.floor(setting / ths.length);
  const chosenSetting = () => cutoff.input.valueAsNumber * ths.length + th.input.valueAsNumber;
  let listedSetting = null;
  let listing = false;

  // One request at a time, so that dragging a slider leaves no queue behind.
  async function listExamples() {
    if (listing || listedSetting === chosenSetting()) return;
    listing = true;
    listedSetting = chosenSetting();
    const found = (await view.command("examples", listedSetting)) ?? {};
    listing = false;
    if (listedSetting !== chosenSetting()) return listExamples();
    lists.replaceChildren(
      ...Object.entries(found).map(([name, examples]) => exampleList(view, name, examples)),
    );
    lists.dataset.setting = state.settings[listedSetting].name;
    lists.ariaBusy = false;
  }

  function moveMarkers(setting) {
    const step = thPlace(setting);
    const line = cutoffPlace(setting);
    // A histogram's marker stands between two bars.
    if (hasCutoffs) histogram.show(state.histograms[step], state.bars[line] - 0.5);
    else histogram.show(state.histograms[0], ths[step] + 0.5);
    if (state.curves.length) curves.show(state.curves[line], ths[step]);
  }

  // The chart that is not here yet, and is nearest to the sliders.
  function nextChart() {
    const chosen = { histograms: thPlace(chosenSetting()), curves: cutoffPlace(chosenSetting()) };
    const lacking = Object.keys(chosen).flatMap((family) =>
      state[family].flatMap((drawn, place) => (drawn ? [] : [{ family, place }])),
    );
    const distance = ({ family, place }) => Math.abs(place - chosen[family]);
    return lacking.sort((a, b) => distance(a) - distance(b))[0];
  }

  async function fetchCharts() {
    for (let next = nextChart(); next; next = nextChart()) {
      const drawn = await view.command("chart", next.family, next.place);
      if (!drawn || !view.root.contains(histogram.node)) return;
      state[next.family][next.place] = drawn;
      moveMarkers(chosenSetting());
    }
  }

  function update() {
    const setting = chosenSetting();
    const figures = state.settings[setting];
    th.showValue();
    cutoff.showValue();
    moveMarkers(setting);
    tiles.replaceChildren(
      tile("Precision", figures.precision),
      tile("File precision", figures.files),
      tile("Recall", figures.recall),
      tile("Matching pairs", figures.pairs),
      tile("Files flagged", figures.flagged),
      tile("Largest group", figures.largest),
    );
    const isRecommended = setting === state.recommended;
    const isCertified = isRecommended && state.certified;
    standing.textContent = isCertified ? "certified" : "not certified";
    standing.classList.toggle("calib-same", isCertified);
    back.disabled = isRecommended;
    written.textContent = "";
    view.root.dataset.setting = figures.name;
    lists.ariaBusy = listedSetting !== setting || listing;
    listExamples();
  }

  function goToRecommended() {
    th.input.value = thPlace(state.recommended);
    cutoff.input.value = cutoffPlace(state.recommended);
    update();
  }

  const th = slider("th", { values: ths, start: thPlace(state.start), oninput: update });
  th.input.dataset.first = "";
  const cutoff = slider("cutoff", {
    values: hasCutoffs ? cutoffs : [0],
    start: cutoffPlace(state.start),
    oninput: update,
  });
  const histogram = chart(hasCutoffs ? "right" : "left", "The histogram; what matches is shaded");
  const curves = chart("left", "Precision and recall at each threshold");
  const noCurves = element(
    "p.missing",
    {},
    "Precision and recall are drawn here once there are enough labels.",
  );
  const back = button("Back to recommended", goToRecommended, {
    hidden: state.recommended === null,
  });
  const { exportButton, written } = exportControls(view, "Export config", () => [chosenSetting()]);
  const tiles = element("div.tiles");
  const lists = element("div.lists");
  const standing = element("span.badge.verdict");
  const [found, sureness] = state.lead;
  const exact = { terms: state.terms, paragraphs: [...state.details, state.advice] };
  const sliders = element(
    "div.row",
    {},
    th.node,
    hasCutoffs && cutoff.node,
    standing,
    back,
    exportButton,
  );
  update();
  fetchCharts();
  return [
    element("div.row", {}, element("span.wide.quiet.library", {}, state.library), keysHint()),
    element(
      "div.verdict",
      {},
      element("h3", {}, found),
      element("p", {}, sureness, " Move the sliders to see what another rule would match."),
      details("The exact claim, and its caveats", exact),
    ),
    glossary("Hash", "Recipe", "Patches" in state.terms && "Patches", "th", hasCutoffs && "cutoff"),
    element("div.bar", {}, sliders, written),
    tiles,
    glossary("Precision", "File precision", "Recall", "Certified"),
    element("div.charts", {}, histogram.node, state.curves.length ? curves.node : noCurves),
    element(
      "div.quiet",
      {},
      `Ranges are 95% intervals. ${state.searched} Click a pair to compare it closely.`,
    ),
    lists,
  ];
}

export function explorerView(model, parent) {
  const view = openView(model, parent, "explorer");
  const thInput = () => view.root.querySelector("input");
  let parts = [];

  // The arrows move th, wherever in the view the focus is.
  function stepTh(steps) {
    const input = thInput();
    if (!input) return;
    input.focus({ preventScroll: true });
    input.stepUp(steps);
    input.dispatchEvent(new Event("input"));
  }

  async function draw() {
    const state = await view.command("state");
    if (!state) return;
    for (const part of parts) part.remove();
    parts = explorerParts(view, state);
    view.root.append(...parts);
    if (STANDALONE || document.activeElement === view.root)
      thInput().focus({ preventScroll: true });
  }

  listen(view.root, () => ({ arrowleft: () => stepTh(-1), arrowright: () => stepTh(1) }));
  view.root.append(staleNotice(view, draw));
  draw();
  return view.close;
}
