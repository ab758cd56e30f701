// Two files side by side, with tools to zoom both, lay one over the other and see their difference.
import { cached } from "./cache.js";
import { button, element, fileName, picture, relabel } from "./elements.js";
import { listen } from "./keys.js";
import { clamp, clock } from "./numbers.js";
import { commonPart, onBase, outline } from "./overlay.js";
import { player } from "./player.js";

// Zoom doubles up to this, and on for as long as a picture has pixels to show.
const USUAL_ZOOM = 8;
// Larger pictures are fetched once the zoom has rested for this long.
const SHARPEN_AFTER_MS = 300;
const TOOL_NAMES = {
  e: "Zoom",
  f: "Flick",
  v: "Overlay",
  x: "Difference",
  b: "Side by side",
  h: "Matching frames",
};

// The line that says what two videos have in common: a stretch of time, and perhaps their sound.
function inCommon({ stretch, sound }) {
  const sentences = [];
  if (stretch) {
    const [aStart, aEnd, bStart, bEnd] = stretch.map(clock);
    sentences.push(`${aStart}–${aEnd} of the first lines up with ${bStart}–${bEnd} of the second.`);
  }
  if (sound) sentences.push(`Soundtracks: ${sound}.`);
  return sentences.length ? element("div.in-common", {}, sentences.join(" ")) : "";
}
// An aligned pair is shown a little smaller, so that the outer picture shows all round the inner.
const INSET = 0.88;

// Loads a pair and decodes its pictures, so that showing it takes no time. Videos have a `rate`.
export async function loadPair(view, files) {
  const pair = await view.load("pair", ...files);
  const pictures = await Promise.all(pair.sides.map((side) => picture(side, side.name)));
  const showable = pair.sides.every((side) => side.src);
  const playable = pair.rate && showable;
  const loadStrips = cached(1, async () => (playable ? view.load("strips", ...files) : [[], []]));
  return { ...pair, files, pictures, loadStrips, showable };
}

// An empty comparison. Its `show` takes a pair from `loadPair`.
export function comparison(view) {
  const screens = [element("div.screen"), element("div.screen")];
  const captions = [element("div.caption"), element("div.caption")];
  const stage = element("div.screens", {}, ...screens);
  const videoControls = element("div");
  const node = element(
    "div.comparison",
    {},
    stage,
    element("div.columns", {}, ...captions),
    videoControls,
  );
  let pair = null;
  let playback = null;
  let mode = "both"; // or "first", "second", "overlay" or "difference"
  let aligning = true; // whether a pair that has an overlay is shown by it
  let zoomStep = 0;
  let centre = { x: 50, y: 50 }; // of the zoom, in percent
  let fetchedSide = 0; // the longer side of the largest pictures asked for, in pixels
  let sharpenTimer;

  const zoom = () => 2 ** zoomStep;
  const shapeOf = (n) => pair?.pictures[n].style.getPropertyValue("--shape") || 1;
  // Side by side, each file is shown as it is, until a zoom has to show the same place in both.
  const isAligned = () => Boolean(pair?.overlay) && aligning && (mode !== "both" || zoomStep > 0);

  function update() {
    node.dataset.mode = mode;
    node.dataset.zoom = zoom();
    node.classList.toggle("calib-aligned", isAligned());
    node.classList.toggle("calib-outlined", aligning);
    applyZoom();
    applyWarp();
    drawOutlines();
    relabel(tools.e, zoomStep ? `Zoom ${zoom()}×` : "Zoom");
    tools.e.ariaPressed = zoomStep > 0;
    tools.f.ariaPressed = mode === "first" || mode === "second";
    tools.v.ariaPressed = mode === "overlay";
    tools.x.ariaPressed = mode === "difference";
    tools.b.ariaPressed = mode === "both";
    tools.h.ariaPressed = playback
      ? node.classList.contains("calib-marked")
      : Boolean(pair?.overlay) && aligning;
    clearTimeout(sharpenTimer);
    sharpenTimer = setTimeout(() => sharpen().catch(view.showProblem), SHARPEN_AFTER_MS);
  }

  function applyZoom() {
    const shape = shapeOf(isAligned() ? pair.overlay.base : 0);
    const inset = isAligned() && pair.overlay.outlined.includes(true) ? INSET : 1;
    stage.style.cssText = `--zoom: ${zoom()}; --x: ${centre.x}%; --y: ${centre.y}%; --common: ${shape}; --inset: ${inset}`;
  }

  // A warp is in pixels, so it is set again whenever the screens change size.
  function applyWarp() {
    for (const screen of screens) screen.style.removeProperty("--warp");
    if (!isAligned()) return;
    const moved = screens[1 - pair.overlay.base];
    const { width, height } = getComputedStyle(moved.firstChild);
    moved.style.setProperty("--warp", onBase(pair.overlay, parseFloat(width), parseFloat(height)));
  }

  // Draws each picture's outline, and notes its common part for the difference.
  function drawOutlines() {
    const overlay = pair?.overlay;
    for (const [n, screen] of screens.entries()) {
      screen.querySelector(".calib-outline")?.remove();
      screen.style.setProperty("--part", overlay ? commonPart(overlay, n) : "none");
      if (!overlay?.outlined.includes(true)) continue;
      // Once they are aligned, the common part lies in both where it does in the base.
      const side = isAligned() ? overlay.base : n;
      if (isAligned() || overlay.outlined[n]) screen.append(outline(overlay, side, shapeOf(side)));
    }
  }

  // A pair opens at a modest size, and is fetched larger once the screen or the zoom can use that.
  async function sharpen() {
    if (!pair || pair.rate) return;
    const magnified = isAligned() ? pair.overlay.magnified : 1;
    const side = Math.ceil(shownSide() * magnified * devicePixelRatio * zoom());
    if (side <= Math.max(fetchedSide, pair.side)) return;
    fetchedSide = side;
    const asked = pair;
    const loadLarger = async (file, n) =>
      picture(await view.load("detail", file, side), asked.sides[n].name);
    const pictures = await Promise.all(asked.files.map(loadLarger));
    if (pair !== asked || fetchedSide !== side) return;
    screens.forEach((screen, n) => screen.firstChild.replaceWith(pictures[n]));
  }

  // The longest side of either picture on the screen, before any zoom.
  function shownSide() {
    const images = [...stage.querySelectorAll("img")];
    return Math.max(0, ...images.flatMap((image) => [image.offsetWidth, image.offsetHeight]));
  }

  function lastZoomStep() {
    const showsPictures = pair && !pair.rate && shownSide();
    const fullSize = showsPictures
      ? Math.max(...pair.sides.map((side) => side.longest)) / shownSide()
      : 1;
    return Math.ceil(Math.log2(Math.max(fullSize, USUAL_ZOOM)));
  }

  function zoomTo(step) {
    zoomStep = clamp(step, 0, lastZoomStep());
    update();
  }

  function setMode(next) {
    mode = next;
    update();
  }

  function pan(across, down) {
    const step = Math.min(10, 60 / zoom());
    centre = {
      x: clamp(centre.x + step * across, 0, 100),
      y: clamp(centre.y + step * down, 0, 100),
    };
    update();
  }

  function toggleMatches() {
    if (playback) node.classList.toggle("calib-marked");
    else aligning = !aligning;
    update();
  }

  // Each pair opens side by side, so that nobody judges it by one of its files. Without a pair,
  // it shows the `note`.
  function show(next, note = "") {
    playback?.stop();
    pair = next;
    mode = "both";
    aligning = true;
    zoomStep = 0;
    centre = { x: 50, y: 50 };
    fetchedSide = 0;
    for (const [n, screen] of screens.entries()) {
      screen.replaceChildren(pair?.pictures[n] ?? element("div.missing", {}, note));
      screen.className = "calib-screen";
      delete screen.dataset.time;
      const side = pair?.sides[n];
      const caption = side ? [fileName(side.name), element("div.quiet", {}, side.facts)] : [];
      captions[n].replaceChildren(...caption);
    }
    playback = pair?.rate ? player(view, pair, screens) : null;
    if (pair) {
      videoControls.replaceChildren(inCommon(pair), playback?.node ?? "");
      node.classList.toggle("calib-videos", Boolean(playback));
      tools.h.hidden = false;
      tools.h.disabled = !playback && !pair.overlay; // and not hidden, so that the buttons stay put
      relabel(tools.h, playback ? TOOL_NAMES.h : "Aligned");
    }
    update();
  }

  const keys = {
    e: () => zoomTo(zoomStep < lastZoomStep() ? zoomStep + 1 : 0),
    "+": () => zoomTo(zoomStep + 1),
    "-": () => zoomTo(zoomStep - 1),
    f: () => setMode(mode === "first" ? "second" : "first"),
    v: () => setMode(mode === "overlay" ? "both" : "overlay"),
    x: () => setMode(mode === "difference" ? "both" : "difference"),
    b: () => setMode("both"),
    h: toggleMatches,
    arrowleft: () => pan(-1, 0),
    arrowright: () => pan(1, 0),
    arrowup: () => pan(0, -1),
    arrowdown: () => pan(0, 1),
  };
  const tools = {};
  for (const [key, text] of Object.entries(TOOL_NAMES))
    tools[key] = button(text, keys[key], { key });

  // Left and right skip through a video, unless it is zoomed in.
  function currentKeys() {
    return zoomStep ? { ...playback?.keys, ...keys } : { ...keys, ...playback?.keys };
  }

  for (const screen of screens) {
    screen.onpointermove = (event) => {
      const box = screen.getBoundingClientRect();
      centre = {
        x: (100 * (event.clientX - box.left)) / box.width,
        y: (100 * (event.clientY - box.top)) / box.height,
      };
      if (zoomStep) applyZoom();
    };
    screen.ondblclick = keys.e;
  }

  show(null);
  tools.h.hidden = true;
  const resizing = new ResizeObserver(applyWarp);
  resizing.observe(stage);
  view.onClose(() => {
    playback?.stop();
    resizing.disconnect();
  });
  return {
    node,
    show,
    tools: element("div.row.tools", {}, ...Object.values(tools)),
    keys: currentKeys,
  };
}

// Opens a comparison over the view. Each of the `verdicts` has the `key`, the `text` and the
// `action` of a button that closes it.
export function compareInDialog(view, { files, title, verdicts = [] }) {
  const compared = comparison(view);
  const header = element("div.row", {}, element("strong.wide", {}, title), compared.tools);
  const dialog = element("dialog", { tabIndex: 0 }, header, compared.node);
  const verdictKeys = {};
  for (const { key, text, action } of verdicts) {
    verdictKeys[key] = () => {
      dialog.close();
      action();
    };
    header.append(button(text, verdictKeys[key], { key }));
  }
  header.append(button("Close", () => dialog.close(), { key: "Esc" }));

  listen(dialog, () => ({ ...compared.keys(), ...verdictKeys }));
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  dialog.addEventListener("click", () => {
    if (dialog.open) dialog.focus();
  });
  dialog.addEventListener("close", () => {
    compared.show(null);
    dialog.remove();
  });
  view.root.append(dialog);
  dialog.showModal();
  dialog.focus();
  compared.show(null, "Loading…");
  loadPair(view, files).then(
    (pair) => {
      if (dialog.open) compared.show(pair);
    },
    (error) => compared.show(null, error.message),
  );
}
