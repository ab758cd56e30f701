// Two files side by side, with tools to zoom both, flick between them and see their difference.
// Zoom doubles up to this, and on for as long as a picture has pixels to show.
const USUAL_ZOOM = 8;
const LINGER_MS = 300;

// Loads a pair and decodes its pictures, so that showing it takes no time.
async function prepare(view, files) {
  const pair = await view.load("pair", ...files);
  const pictures = await Promise.all(pair.sides.map((side) => picture(side, side.name)));
  const showable = pair.sides.every((side) => side.src);
  const playable = pair.rate && showable;
  const strips = remembering(1, async () => (playable ? view.load("strips", ...files) : [[], []]));
  return { ...pair, files, pictures, strips, showable };
}

function comparison(view) {
  const screens = [0, 1].map(() => element("div.screen"));
  const captions = [0, 1].map(() => element("div.caption"));
  const stage = element("div.screens", {}, ...screens);
  const below = element("div");
  let pair = null, film = null, detailed = 0, lingering;
  let [mode, zoom, x, y] = ["both", 0, 50, 50];

  function update() {
    node.dataset.mode = mode;
    node.dataset.zoom = 2 ** zoom;
    aim();
    tools.e.lastChild.textContent = zoom ? `Zoom ${2 ** zoom}×` : "Zoom";
    const pressed = { e: zoom > 0, f: mode === "first" || mode === "second", x: mode === "difference", b: mode === "both" };
    for (const key in pressed) tools[key].ariaPressed = pressed[key];
    clearTimeout(lingering);
    lingering = setTimeout(() => sharpen().catch(view.complain), LINGER_MS);
  }

  function aim() {
    const shape = pair?.pictures[0].style.getPropertyValue("--shape") || 1;
    stage.style.cssText = `--zoom: ${2 ** zoom}; --x: ${x}%; --y: ${y}%; --common: ${shape}`;
  }

  // A pair opens at a modest size, and is fetched larger once the screen or the zoom can use that.
  async function sharpen() {
    const before = pair;
    if (!pair || pair.rate) return;
    const side = Math.ceil(shownSide() * devicePixelRatio * 2 ** zoom);
    if (side <= Math.max(detailed, pair.side)) return;
    detailed = side;
    const larger = async (file, k) => picture(await view.load("detail", file, side), before.sides[k].name);
    const pictures = await Promise.all(pair.files.map(larger));
    if (pair === before && detailed === side) screens.forEach((screen, k) => screen.replaceChildren(pictures[k]));
  }

  function shownSide() {
    return Math.max(0, ...[...stage.querySelectorAll("img")].map((image) => Math.max(image.offsetWidth, image.offsetHeight)));
  }

  function lastStep() {
    const full = pair && !pair.rate && shownSide() ? Math.max(...pair.sides.map((side) => side.longest)) / shownSide() : 1;
    return Math.ceil(Math.log2(Math.max(full, USUAL_ZOOM)));
  }

  function zoomTo(step) {
    zoom = Math.min(Math.max(step, 0), lastStep());
  }

  function pan(across, down) {
    const step = Math.min(10, 60 / 2 ** zoom);
    [x, y] = [x + step * across, y + step * down].map((share) => Math.min(Math.max(share, 0), 100));
  }

  const actions = {
    e: () => zoomTo(zoom < lastStep() ? zoom + 1 : 0),
    "+": () => zoomTo(zoom + 1),
    "-": () => zoomTo(zoom - 1),
    f: () => (mode = mode === "first" ? "second" : "first"),
    x: () => (mode = mode === "difference" ? "both" : "difference"),
    b: () => (mode = "both"),
    h: () => (tools.h.ariaPressed = node.classList.toggle("calib-marked")),
    arrowleft: () => pan(-1, 0),
    arrowright: () => pan(1, 0),
    arrowup: () => pan(0, -1),
    arrowdown: () => pan(0, 1),
  };
  const keys = Object.fromEntries(Object.entries(actions).map(([key, act]) => [key, () => (act(), update())]));
  const names = { e: "Zoom", f: "Flick", x: "Difference", b: "Side by side", h: "Hash's matches" };
  const tools = Object.fromEntries(Object.entries(names).map(([key, text]) => [key, button(text, keys[key], key)]));
  const node = element("div.comparison", {}, stage, element("div.columns", {}, ...captions), below);

  for (const screen of screens) {
    screen.onpointermove = (event) => {
      const box = screen.getBoundingClientRect();
      [x, y] = [(100 * (event.clientX - box.left)) / box.width, (100 * (event.clientY - box.top)) / box.height];
      if (zoom) aim();
    };
    screen.ondblclick = keys.e;
  }

  // Each pair opens side by side, so that nobody judges it by one of its files.
  function show(next, note = "") {
    film?.stop();
    [pair, detailed, mode, zoom, x, y] = [next, 0, "both", 0, 50, 50];
    for (const [k, screen] of screens.entries()) {
      const side = pair?.sides[k];
      screen.replaceChildren(pair?.pictures[k] ?? element("div.missing", {}, note));
      screen.className = "calib-screen";
      delete screen.dataset.time;
      captions[k].replaceChildren(...(side ? [fileName(side.name), element("div.quiet", {}, side.facts)] : []));
    }
    film = pair?.rate ? player(view, pair, screens) : null;
    if (pair) {
      below.replaceChildren(pair.sound ? element("div.sound", {}, `Soundtracks: ${pair.sound}.`) : "", film?.node ?? "");
      node.classList.toggle("calib-videos", Boolean(film));
      tools.h.hidden = !film;
    }
    update();
  }

  show(null);
  tools.h.hidden = true;
  view.closed.addEventListener("abort", () => film?.stop());
  return {
    node,
    show,
    tools: element("div.row.tools", {}, ...Object.values(tools)),
    keys: () => ({ ...keys, ...film?.keys, ...(zoom && { arrowleft: keys.arrowleft, arrowright: keys.arrowright }) }),
  };
}

// Opens a comparison over the view. `verdicts` maps a key to the [text, action] of a button that closes it.
function compareInDialog(view, files, title, verdicts = {}) {
  const compared = comparison(view);
  const close = button("Close", () => dialog.close(), "Esc");
  const keys = Object.fromEntries(Object.entries(verdicts).map(([key, [, action]]) => [key, () => (dialog.close(), action())]));
  const buttons = Object.entries(verdicts).map(([key, [text]]) => button(text, keys[key], key));
  const header = element("div.row", {}, element("strong.wide", {}, title), compared.tools, ...buttons, close);
  const dialog = element("dialog", { tabIndex: 0 }, header, compared.node);
  listen(dialog, () => ({ ...compared.keys(), ...keys }));
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  dialog.addEventListener("click", () => dialog.open && dialog.focus());
  dialog.addEventListener("close", () => {
    compared.show(null);
    dialog.remove();
  });
  view.root.append(dialog);
  dialog.showModal();
  dialog.focus();
  compared.show(null, "Loading…");
  prepare(view, files).then(
    (pair) => dialog.open && compared.show(pair),
    (error) => compared.show(null, error.message),
  );
}
