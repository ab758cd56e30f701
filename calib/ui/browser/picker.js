// The chosen files, above a page of all the files. picker.py holds the choice.
function pickerView(model, el) {
  const view = openView(model, el, "picker");
  let [page, asked, before] = [0, 0, null];

  async function send(call, to, ...args) {
    const own = ++asked;
    view.calm();
    const state = await view.command(call, search.value, to, ...args);
    if (state && own === asked) draw(state);
  }

  function cards(place, files) {
    const focused = place.contains(document.activeElement) && document.activeElement.dataset.file;
    place.replaceChildren();
    for (const { file, name, chosen } of files) {
      const holder = element("div.thumbnail");
      const card = element("button.pick", { type: "button", onclick: () => send("toggle", page, file) }, holder, fileName(name));
      card.setAttribute("aria-pressed", chosen);
      card.dataset.file = file;
      place.append(card);
      view.thumbnails([holder], "thumbnails", file);
    }
    if (focused) (place.querySelector(`[data-file="${focused}"]`) ?? view.root).focus({ preventScroll: true });
  }

  function draw(state) {
    page = state.page;
    const now = String(state.chosen.map(({ file }) => file));
    if ((before ?? now) !== now) changed.hidden = false;
    before = now;
    summary.replaceChildren(element("strong", {}, state.summary), element("span.quiet", {}, ` from ${state.library}. Click a file to ${state.single ? "choose it" : "add it or take it out"}.`));
    cards(chosen, state.chosen);
    cards(offered, state.offered);
    place.textContent = state.offered.length ? `Page ${page + 1} of ${state.pages.toLocaleString("en")}` : "No name has those words.";
    [earlier.disabled, later.disabled, clear.hidden] = [page === 0, page === state.pages - 1, state.single];
  }

  const search = element("input.wide", { type: "search", placeholder: "Search by name or folder", ariaLabel: "Search", oninput: () => send("state", 0) });
  const [earlier, later, clear] = [button("Previous", () => send("state", page - 1)), button("Next", () => send("state", page + 1)), button("Clear", () => send("clear", page))];
  const [summary, place, chosen, offered] = [element("div.wide"), element("span.quiet"), element("div.picks.chosen"), element("div.picks.offered")];
  const changed = element("div.notice", { role: "status", hidden: true }, "Run the cells below again to use this choice. Running this cell again starts the choice afresh.");
  view.root.append(element("div.row", {}, summary, clear), chosen, changed, element("div.row.finding", {}, search, earlier, place, later), offered);
  send("state", 0);
  return view.close;
}
