// A contact sheet: many pairs at once, of which the person marks those that differ.
const ANSWERS = { s: ["same", "Same"], d: ["different", "Different"], m: ["similar", "Similar shot"], u: ["unsure", "Unsure"] };

// Loads and decodes a sheet's pictures, so that showing it takes no time.
function sheetLoader(view) {
  const small = remembering(120, async (file) => {
    const side = await view.load("on_sheet", file);
    return { ...side, decoded: await picture(side), showable: Boolean(side.src) };
  });
  return async (pairs) => {
    const sides = await Promise.all(pairs.map((files) => Promise.all(files.map((file) => small(file)))));
    return { pairs, sides, showable: sides.flat().every((side) => side.showable) };
  };
}

function contactSheet(view) {
  const node = element("div.sheet", { role: "group", ariaLabel: "Pairs to check" });
  let [pairs, cells, marks, place] = [[], [], {}, 0];
  const sight = new IntersectionObserver((entries) => entries.forEach((e) => e.intersectionRatio >= 0.7 && (e.target.dataset.seen = "true")), { threshold: 0.7 });
  view.closed.addEventListener("abort", () => sight.disconnect());

  function point(to) {
    if (!cells[to]) return;
    cells[place]?.removeAttribute("aria-current");
    cells[(place = to)].setAttribute("aria-current", "true");
    cells[to].scrollIntoView({ block: "nearest" });
  }

  function mark(at, label) {
    if (!cells[at]) return;
    if (label === "same") delete marks[at];
    else marks[at] = label;
    cells[at].dataset.mark = marks[at] ?? "";
    cells[at].firstChild.setAttribute("aria-pressed", at in marks);
    cells[at].querySelector(".calib-stamp").textContent = Object.values(ANSWERS).find(([own]) => own === marks[at])?.[1] ?? "";
    node.dispatchEvent(new Event("change"));
  }

  const toggle = (label) => mark(place, marks[place] === label ? "same" : label);

  function compare() {
    const [at, shown] = [place, cells];
    const verdicts = Object.entries(ANSWERS).map(([key, [label, text]]) => [key, [text, () => shown === cells && mark(at, label)]]);
    if (pairs[at]) compareInDialog(view, pairs[at], `Pair ${at + 1}`, Object.fromEntries(verdicts));
  }

  function cell(sides, at) {
    const images = sides.map((side) => element("div.half", {}, side.decoded.cloneNode(true)));
    // A tooltip with the name would give the decoys away.
    images.forEach((half, k) => (half.dataset.name = sides[k].name));
    const onclick = (event) => event.detail < 2 && (point(at), mark(at, at in marks ? "same" : "different"));
    const body = element("button.halves", { type: "button", tabIndex: -1, onclick, ariaLabel: `Pair ${at + 1} differs` }, ...images);
    const open = element("button.open", { type: "button", tabIndex: -1, onclick: () => (point(at), compare()) }, "Compare");
    return element("div.cell", {}, body, element("span.stamp"), open);
  }

  // Marks outlast a second showing of the same sheet, as after a failed save.
  function show(sheet) {
    const kept = String(sheet?.pairs) === String(pairs) ? marks : {};
    sight.disconnect();
    [pairs, cells, marks, place] = [sheet?.pairs ?? [], sheet?.sides.map(cell) ?? [], {}, 0];
    node.replaceChildren(...cells);
    cells.forEach((own, at) => (sight.observe(own), mark(at, kept[at] ?? "same")));
    cells[0]?.setAttribute("aria-current", "true");
    if (cells.length && node.getBoundingClientRect().top < 0) view.root.scrollIntoView();
  }

  const columns = () => getComputedStyle(node).gridTemplateColumns.split(" ").length;
  return {
    node,
    show,
    marks: () => marks,
    // False, after scrolling to it, if some pair has not been on the screen.
    allSeen() {
      const unseen = cells.findIndex((own) => !own.dataset.seen);
      if (unseen >= 0) (point(unseen), cells[unseen].scrollIntoView({ block: "start" }));
      return unseen < 0;
    },
    keys: {
      arrowleft: () => point(place - 1),
      arrowright: () => point(place + 1),
      arrowup: () => point(place - columns()),
      arrowdown: () => point(place + columns()),
      " ": () => toggle("different"),
      c: compare,
      ...Object.fromEntries(Object.entries(ANSWERS).map(([key, [label]]) => [key, () => toggle(label)])),
    },
  };
}
