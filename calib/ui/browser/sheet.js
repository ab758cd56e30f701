// A contact sheet: many pairs at once, of which the person marks those that differ.
import { ANSWERS } from "./answering.js";
import { cached } from "./cache.js";
import { compareInDialog } from "./comparison.js";
import { element, onSingleClick, picture } from "./elements.js";
import { Marks } from "./marks.js";

const PICTURES_REMEMBERED = 120;
// A pair counts as seen once this share of it has been on the screen.
const SEEN_SHARE = 0.7;

// Gives a function that loads and decodes a sheet's pictures, so that showing it takes no time.
export function sheetLoader(view) {
  const loadSide = cached(PICTURES_REMEMBERED, async (file) => {
    const side = await view.load("on_sheet", file);
    return { ...side, decoded: await picture(side), showable: Boolean(side.src) };
  });
  const loadSides = (files) => Promise.all(files.map((file) => loadSide(file)));
  return async (pairs) => {
    const sides = await Promise.all(pairs.map(loadSides));
    return { pairs, sides, showable: sides.flat().every((side) => side.showable) };
  };
}

// An empty sheet. Its `show` takes what `sheetLoader` loads. `onChange` is told how many pairs
// are marked.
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
    onChange(Object.keys(marked).length);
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
    const halves = sides.map((side) => {
      const half = element("div.half", {}, side.decoded.cloneNode(true));
      half.dataset.name = side.name; // as a tooltip, the name would give the decoys away
      return half;
    });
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
      ...halves,
    );
    const opener = element("button.open", { ...mouseOnly, onclick: open }, "Compare");
    return element("div.cell", {}, body, element("span.stamp"), opener);
  }

  function show(sheet) {
    visibility.disconnect();
    pairs = sheet?.pairs ?? [];
    cells = sheet?.sides.map(makeCell) ?? [];
    cursor = 0;
    marks.turnTo(pairs);
    node.replaceChildren(...cells);
    if (!cells.length) return;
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
