// The chosen files, above a page of all the files. picker.py holds the choice.
import { button, element, fileName } from "./elements.js";
import { withCommas } from "./numbers.js";
import { openView } from "./widget.js";

export function pickerView(model, parent) {
  const view = openView(model, parent, "picker");
  let page = 0;
  let requests = 0;
  let lastChoice = null;

  // Only the reply to the latest request is drawn.
  async function send(method, wantedPage, ...args) {
    const request = ++requests;
    view.clearProblem();
    const state = await view.command(method, search.value, wantedPage, ...args);
    if (state && request === requests) draw(state);
  }

  // The file that had the focus keeps it.
  function drawCards(grid, files) {
    const focusedFile =
      grid.contains(document.activeElement) && document.activeElement.dataset.file;
    grid.replaceChildren();
    for (const { file, name, chosen } of files) {
      const holder = element("div.thumbnail");
      const onclick = () => send("toggle", page, file);
      const card = element("button.pick", { type: "button", onclick }, holder, fileName(name));
      card.setAttribute("aria-pressed", chosen);
      card.dataset.file = file;
      grid.append(card);
      view.fillThumbnails([holder], [file]);
    }
    if (!focusedFile) return;
    const card = grid.querySelector(`[data-file="${focusedFile}"]`);
    (card ?? view.root).focus({ preventScroll: true });
  }

  function draw(state) {
    page = state.page;
    const choice = String(state.chosen.map(({ file }) => file));
    if (lastChoice !== null && lastChoice !== choice) changed.hidden = false;
    lastChoice = choice;
    const effect = state.single ? "choose it" : "add it or take it out";
    summary.replaceChildren(
      element("strong", {}, state.summary),
      element("span.quiet", {}, ` from ${state.library}. Click a file to ${effect}.`),
    );
    drawCards(chosenGrid, state.chosen);
    drawCards(offeredGrid, state.offered);
    pageNumber.textContent = state.offered.length
      ? `Page ${page + 1} of ${withCommas(state.pages)}`
      : "No name has those words.";
    previous.disabled = page === 0;
    next.disabled = page === state.pages - 1;
    clear.hidden = state.single;
  }

  const search = element("input.wide", {
    type: "search",
    placeholder: "Search by name or folder",
    ariaLabel: "Search",
    oninput: () => send("state", 0),
  });
  const previous = button("Previous", () => send("state", page - 1));
  const next = button("Next", () => send("state", page + 1));
  const clear = button("Clear", () => send("clear", page));
  const summary = element("div.wide");
  const pageNumber = element("span.quiet");
  const chosenGrid = element("div.picks.chosen");
  const offeredGrid = element("div.picks.offered");
  const changed = element(
    "div.notice",
    { role: "status", hidden: true },
    "Your choice is saved. To use it, run the cells again.",
  );
  view.root.append(
    element("div.row", {}, summary, clear),
    chosenGrid,
    changed,
    element("div.row.finding", {}, search, previous, pageNumber, next),
    offeredGrid,
  );
  send("state", 0);
  return view.close;
}
