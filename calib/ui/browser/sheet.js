// A contact sheet: many pairs at once, of which the person marks those that differ.
import { ANSWERS } from "./answering.js";
import { cached } from "./cache.js";
import { compareInDialog } from "./comparison.js";
import { element, onSingleClick, picture, primaryButton } from "./elements.js";
import { STANDALONE } from "./host.js";
import { listen } from "./keys.js";
import { Marks } from "./marks.js";

const CELLS_REMEMBERED = 80;
// A pair counts as seen once this share of it has been on the screen.
const SEEN_SHARE = 0.7;

// Gives a function that loads and decodes a sheet's pictures, so that showing it takes no time.
// sheet_cells.py says what each form has.
export function sheetLoader(view) {
  async function decoded({ name, problem, wholes, part }) {
    const decode = (src) => (src ? picture({ src }) : element("div.absent", {}, "not playing"));
    const frames = problem ? [picture({ problem })] : wholes.map(decode);
    return { name, problem, wholes: await Promise.all(frames), part: part && (await decode(part)) };
  }
  const loadCell = cached(CELLS_REMEMBERED, async (form, a, b) => {
    const sides = await Promise.all((await view.load("cell", form, a, b)).map(decoded));
    return { sides, showable: !sides.some((side) => side.problem) };
  });
  return async (form, pairs) => {
    const cells = await Promise.all(pairs.map((files) => loadCell(form, ...files)));
    const sides = cells.map((cell) => cell.sides);
    return { form, pairs, sides, showable: cells.every((cell) => cell.showable) };
  };
}

// The pictures of one pair: each file's own, and then the magnified part of each.
function picturesOf(sides) {
  const copy = (node) => node.cloneNode(true);
  const halves = sides.map(({ name, wholes }) => {
    const half = element("div.half", {}, ...wholes.map(copy));
    half.dataset.name = name; // as a tooltip, the name would give the decoys away
    return half;
  });
  const parts = sides.map(({ part }) => part && element("div.part", {}, copy(part)));
  return [...halves, ...parts];
}

// Shows the decoys that were `missed` over the view, and fulfils once the person has closed that.
export function showMissed(view, loadSheet, { title, text, form, pairs }) {
  const close = () => dialog.close();
  const shown = element("div.missed-pairs");
  shown.dataset.form = form;
  const dialog = element(
    "dialog.missed",
    { tabIndex: 0 },
    element(
      "div.row",
      {},
      element("h3.wide", {}, title),
      primaryButton("Go on", close, { key: "enter" }),
    ),
    element("p", {}, text),
    shown,
  );
  listen(dialog, () => ({ enter: close }));
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  view.root.append(dialog);
  dialog.showModal();
  dialog.focus();
  loadSheet(form, pairs).then(({ sides }) => {
    shown.append(...sides.map((both) => element("div.halves", {}, ...picturesOf(both))));
  }, view.showProblem);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      view.focus();
      resolve();
    });
  });
}

// An empty sheet. Its `show` takes what `sheetLoader` loads, and the marks that Python has kept.
// `onChange` is given the marks whenever they are drawn.
export function contactSheet(view, onChange) {
  const node = element("div.sheet", { role: "group", ariaLabel: "Pairs to check" });
  const marks = new Marks();
  let pairs = [];
  let cells = [];
  let cursor = 0;

  function noteSeen(entries) {
    for (const { target, intersectionRatio } of entries) {
      if (intersectionRatio >= SEEN_SHARE) target.dataset.seen = "true";
    }
  }
  const visibility = new IntersectionObserver(noteSeen, { threshold: SEEN_SHARE });
  view.onClose(() => visibility.disconnect());

  // On a page of its own, the sheet takes the height that all else leaves of the window.
  function fitWindow() {
    if (!STANDALONE || !cells.length) return;
    const rest = document.body.offsetHeight - node.offsetHeight;
    node.style.setProperty("--sheet-height", `${innerHeight - rest - 1}px`);
  }
  const resizing = new ResizeObserver(() => requestAnimationFrame(fitWindow));
  resizing.observe(view.root);
  window.addEventListener("resize", fitWindow);
  view.onClose(() => {
    resizing.disconnect();
    window.removeEventListener("resize", fitWindow);
  });

  function moveTo(place) {
    if (!cells[place]) return;
    cells[cursor]?.removeAttribute("aria-current");
    cursor = place;
    cells[cursor].setAttribute("aria-current", "true");
    cells[cursor].scrollIntoView({ block: "nearest" });
  }

  function drawMarks() {
    const { marked } = marks;
    for (const [place, cell] of cells.entries()) {
      const answer = ANSWERS.find(({ label }) => label === marked[place]);
      cell.dataset.mark = answer?.label ?? "";
      cell.firstChild.setAttribute("aria-pressed", Boolean(answer));
      cell.querySelector(".calib-stamp").textContent = answer?.text ?? "";
    }
    onChange(marked);
  }

  function toggle(label) {
    marks.toggle(cursor, label);
    drawMarks();
  }

  function compare() {
    if (!pairs[cursor]) return;
    const place = cursor;
    const cellsThen = cells;
    function mark(label) {
      if (cells !== cellsThen) return; // another sheet came while the dialog was open
      marks.set(place, label);
      drawMarks();
    }
    const verdicts = ANSWERS.map(({ key, label, text }) => ({
      key,
      text,
      action: () => mark(label),
    }));
    compareInDialog(view, { files: pairs[place], title: `Pair ${place + 1}`, verdicts });
  }

  function makeCell(sides, place) {
    function flip() {
      moveTo(place);
      marks.flip(place);
      drawMarks();
    }
    function open() {
      moveTo(place);
      compare();
    }
    const mouseOnly = { type: "button", tabIndex: -1 };
    const body = element(
      "button.halves",
      { ...mouseOnly, onclick: onSingleClick(flip), ariaLabel: `Pair ${place + 1} differs` },
      ...picturesOf(sides),
    );
    const opener = element("button.open", { ...mouseOnly, onclick: open }, "Compare");
    return element("div.cell", {}, body, element("span.stamp"), opener);
  }

  function show(sheet, kept) {
    visibility.disconnect();
    pairs = sheet?.pairs ?? [];
    cells = sheet?.sides.map(makeCell) ?? [];
    cursor = 0;
    marks.turnTo(pairs, kept);
    node.replaceChildren(...cells);
    if (!cells.length) return;
    node.dataset.form = sheet.form;
    fitWindow();
    for (const cell of cells) visibility.observe(cell);
    drawMarks();
    cells[0].setAttribute("aria-current", "true");
    if (node.getBoundingClientRect().top < 0) view.root.scrollIntoView();
  }

  // Whether every pair has been on the screen. If not, it scrolls to the first that has not.
  function wasSeen() {
    const unseen = cells.findIndex((cell) => !cell.dataset.seen);
    if (unseen < 0) return true;
    moveTo(unseen);
    cells[unseen].scrollIntoView({ block: "start" });
    return false;
  }

  const columns = () => getComputedStyle(node).gridTemplateColumns.split(" ").length;
  const keys = {
    arrowleft: () => moveTo(cursor - 1),
    arrowright: () => moveTo(cursor + 1),
    arrowup: () => moveTo(cursor - columns()),
    arrowdown: () => moveTo(cursor + columns()),
    " ": () => toggle("different"),
    c: compare,
  };
  for (const { key, label } of ANSWERS) keys[key] = () => toggle(label);
  return { node, show, marks, wasSeen, keys };
}
