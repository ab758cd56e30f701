// Pages through the groups by keys or clicks. It shows a choice only once review.py has stored it.
import { compareInDialog } from "./comparison.js";
import { button, element, keyLegend, prose, relabel } from "./elements.js";
import { groupPanel } from "./group.js";
import { keysHint, listen } from "./keys.js";
import { withCommas } from "./numbers.js";
import { exportControls, openView, staleNotice } from "./widget.js";

const FILTERS = [
  { key: "1", name: "all", text: "All" },
  { key: "2", name: "identical", text: "Byte-identical" },
  { key: "3", name: "spare", text: "Spare" },
  { key: "4", name: "versions", text: "Versions" },
  { key: "5", name: "unreviewed", text: "Unreviewed" },
];
const LEGEND = {
  "←→↑↓": "Move",
  k: "Keep",
  r: "Remove",
  a: "Accept",
  e: "Keep all",
  d: "Not a duplicate",
  c: "Compare",
  n: "Next unreviewed",
};
const FIGURES =
  "Each file has a fingerprint of bits, or 0s and 1s. The fewer bits apart two files are, and the nearer their similarity is to 1, the more alike they look.";
// A key that has waited this long behind another is dropped: the page may have changed since.
const QUEUED_MS = 2000;
// While Python still compares a page's files, the page is fetched this often.
const REFETCH_MS = 400;
// The first groups are seldom far off, so the first few fetches come sooner.
const FIRST_REFETCHES_MS = [100, 100, 200];
// "Not a duplicate" moves the cursor to another file, and nobody can have judged that one so soon.
const UNSEEN_MS = 600;
const PRESSED_TWICE =
  "D came twice, and the second did nothing. Press it again if this file is no duplicate either.";

// The place of a file among a group's members, or 0 if it is not there.
function placeOf(file, group) {
  const place = group?.members.findIndex((member) => member.file === file);
  return place > 0 ? place : 0;
}

function noteSeen(entries) {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) target.dataset.seen = "true";
  }
}

export function reviewView(model, parent) {
  const view = openView(model, parent, "review");
  const { root } = view;
  const visibility = new IntersectionObserver(noteSeen, { threshold: 0.5 });
  let page = null; // what `Review.page` in review.py last gave
  let panels = new Map(); // by the key of their group
  const cursor = { row: 0, place: 0 }; // the group and the file that the keys act on
  let queue = Promise.resolve();
  let refetches = 0;
  let refetchTimer;
  let askedAt = 0; // when the action that is running was asked for
  let setApartAt = -Infinity; // when the last file was set apart

  const here = () => ({ filter: page.filter, page: page.page });
  const currentGroup = () => page.groups[cursor.row];
  const currentFile = () => currentGroup()?.members[cursor.place]?.file;
  const groupAsSeen = () => panels.get(currentGroup().key).asSeen();

  // Runs the action once those before it are done.
  function enqueue(action) {
    const asked = performance.now();
    function run() {
      askedAt = asked;
      if (page && performance.now() - asked < QUEUED_MS) return action();
    }
    queue = queue.then(run).catch(view.showProblem);
  }

  // If Python refuses, the page is fetched again, since that is often why.
  async function send(method, ...args) {
    view.clearProblem();
    written.textContent = "";
    root.dataset.busy = "true";
    const next = await view.command(method, ...args);
    if (next) draw(next, { byUser: true });
    else if (page) draw(await view.command("page", here()), { byUser: true });
    written.textContent = next?.done ?? "";
    delete root.dataset.busy;
    return next;
  }

  async function catchUp() {
    if (!page || root.dataset.busy) return;
    const before = page;
    const next = await view.load("page", { ...here(), wait: 0 });
    if (page === before && !root.dataset.busy) draw(next, { byUser: false });
  }

  // The cursor goes to the group that Python names, or else stays with its own.
  function draw(next, { byUser }) {
    if (!next) return;
    const groupBefore = page && currentGroup()?.key;
    const fileBefore = page && currentFile();
    const isOtherPage = next.page !== page?.page || next.filter !== page?.filter;
    page = next;
    drawPanels();
    describe();
    clearTimeout(refetchTimer);
    if (page.groups.some((group) => group.members[0].role === "comparing") && !view.isClosed()) {
      const delay = FIRST_REFETCHES_MS[refetches++] ?? REFETCH_MS;
      refetchTimer = setTimeout(() => catchUp().catch(() => {}), delay);
    }
    let row = page.groups.findIndex((group) => group.key === (page.group ?? groupBefore));
    if (row < 0) row = isOtherPage ? 0 : cursor.row;
    moveCursor(row, placeOf(fileBefore, page.groups[row]), { scroll: byUser });
    if (byUser && document.activeElement === document.body && document.hasFocus()) view.focus();
  }

  // A panel that is there already stays, with its thumbnails and the focus.
  function drawPanels() {
    const panelOf = (group) =>
      panels.get(group.key) ?? groupPanel(view, group, { onClick, visibility });
    panels = new Map(page.groups.map((group) => [group.key, panelOf(group)]));
    const nodes = [...panels.values()].map((panel) => panel.node);
    const drawn = groupList.children;
    if (nodes.length !== drawn.length || nodes.some((node, n) => node !== drawn[n])) {
      groupList.replaceChildren(...nodes);
    }
    for (const group of page.groups) panels.get(group.key).update(group);
  }

  function describe() {
    summary.textContent = page.summary;
    about.replaceChildren(element("strong", {}, page.library), " · ", ...prose(page.about));
    figures.hidden = page.groups.every(({ members }) => members.slice(1).every((m) => m.exact));
    listing.replaceChildren(...prose(page.listing));
    comparing.textContent = page.comparing
      ? `Still comparing the files of ${withCommas(page.comparing)} groups. You can start.`
      : "";
    standing.replaceChildren(...prose(page.standing));
    standing.hidden = !page.standing;
    standing.className = page.certified ? "calib-quiet calib-verdict" : "calib-notice";
    notices.replaceChildren(...page.notices.map((notice) => element("p", {}, ...prose(notice))));
    tally.textContent = page.tally;
    if (document.activeElement !== pageNumber) pageNumber.value = page.page;
    pageNumber.max = page.pages;
    pageCount.textContent = `of ${withCommas(page.pages)}`;
    previousPage.disabled = page.page === 1;
    nextPage.disabled = page.page === page.pages;
    undo.disabled = !page.undo;
    undo.title = page.undo;
    for (const [n, { name }] of FILTERS.entries())
      filterButtons[n].ariaPressed = name === page.filter;
    acceptIdentical.hidden = !page.identical;
    relabel(acceptIdentical, `Accept all byte-identical groups (${withCommas(page.identical)})`);
    acceptPage.hidden = !page.groups.length;
    const accepted = page.certified ? "spare" : "byte-identical";
    relabel(acceptPage, `Accept the ${accepted} files that were on the screen`);
    empty.hidden = page.groups.length > 0;
    root.dataset.page = page.page;
  }

  // A row or a place beyond the last means the last.
  function moveCursor(row, place, { scroll = true } = {}) {
    root.querySelector("[aria-current]")?.removeAttribute("aria-current");
    cursor.row = Math.max(Math.min(row, page.groups.length - 1), 0);
    const group = currentGroup();
    if (!group) return;
    cursor.place = Math.min(place, group.members.length - 1);
    const panel = panels.get(group.key);
    const card = panel.reveal(cursor.place);
    card.ariaCurrent = "true";
    if (!scroll || !root.contains(document.activeElement)) return;
    const panelFits = panel.node.offsetHeight < 0.7 * innerHeight;
    (panelFits ? panel.node : card).scrollIntoView({ block: "nearest" });
  }

  async function turnTo(wanted) {
    if (wanted === page.page) return;
    const turned = await send("page", { ...here(), page: wanted });
    if (turned && root.getBoundingClientRect().top < 0) root.scrollIntoView();
  }

  // Past the last group of a page comes the next page.
  async function stepGroup(step, place = 0) {
    if (page.groups[cursor.row + step]) return moveCursor(cursor.row + step, place);
    const wanted = page.page + step;
    if (wanted < 1 || wanted > page.pages) return;
    await turnTo(wanted);
    moveCursor(step > 0 ? 0 : Infinity, place);
  }

  // Past the last file of a group comes the next group.
  function stepFile(step) {
    const place = cursor.place + step;
    if (currentGroup()?.members[place]) return moveCursor(cursor.row, place);
    return stepGroup(step, step > 0 ? 0 : Infinity);
  }

  async function setApart(group, ...files) {
    if (askedAt < setApartAt + UNSEEN_MS) return view.showProblem({ message: PRESSED_TWICE });
    if (await send("set_apart", here(), group, ...files)) setApartAt = performance.now();
  }

  // Compares the file under the cursor with the first of its group, or the first with the second.
  function compare() {
    const { key, number, members } = currentGroup();
    const first = members[0];
    const other = members[cursor.place || 1];
    function apart() {
      const files = cursor.place ? [other.file] : [first.file, other.file];
      return setApart(panels.get(key).asSeen(), ...files);
    }
    const title = `Group ${number}: ${[other.reason, other.evidence].filter(Boolean).join("; ")}`;
    const verdicts = other.exact
      ? []
      : [{ key: "d", text: "Not a duplicate", action: () => enqueue(apart) }];
    compareInDialog(view, { files: [first.file, other.file], title, verdicts });
  }

  // Acts on the file or the group under the cursor. With `onward`, a settled group is left behind.
  function actAtCursor(action, { onward }) {
    if (!currentGroup()) return;
    switch (action) {
      case "keep":
      case "remove":
        return send("mark", here(), groupAsSeen(), currentFile(), action);
      case "accept":
      case "keep_all":
      case "clear":
        return send("act", { ...here(), onward }, groupAsSeen(), action);
      case "apart":
        return setApart(groupAsSeen(), currentFile());
      case "compare":
        return compare();
    }
  }

  function onClick(action, groupKey, file) {
    enqueue(() => {
      const row = page.groups.findIndex((group) => group.key === groupKey);
      if (row < 0) return;
      setApartAt = -Infinity;
      moveCursor(row, placeOf(file, page.groups[row]), { scroll: false });
      if (action !== "point") return actAtCursor(action, { onward: false });
    });
  }

  const atCursor = (action) => () => actAtCursor(action, { onward: true });
  const actionsByKey = {
    arrowleft: () => stepFile(-1),
    arrowright: () => stepFile(1),
    arrowup: () => stepGroup(-1),
    arrowdown: () => stepGroup(1),
    pageup: () => turnTo(Math.max(page.page - 1, 1)),
    pagedown: () => turnTo(Math.min(page.page + 1, page.pages)),
    n: () => send("next_unreviewed", here(), currentGroup()?.key ?? null),
    k: atCursor("keep"),
    r: atCursor("remove"),
    a: atCursor("accept"),
    e: atCursor("keep_all"),
    d: atCursor("apart"),
    c: atCursor("compare"),
    z: () => page.undo && send("undo", here()),
    p: () =>
      send(
        "accept_page",
        here(),
        [...panels.values()].map((panel) => panel.asSeen()),
      ),
    b: () => send("accept_identical", here()),
  };
  for (const { key, name } of FILTERS) actionsByKey[key] = () => send("start", name);

  function press(key) {
    enqueue(() => {
      if (key !== "d") setApartAt = -Infinity; // any other key shows that the next D is meant
      return actionsByKey[key]();
    });
  }
  const keys = Object.fromEntries(Object.keys(actionsByKey).map((key) => [key, () => press(key)]));

  const previousPage = button("Previous", keys.pageup);
  const nextPage = button("Next", keys.pagedown);
  const undo = button("Undo", keys.z, { key: "z" });
  const filterButtons = FILTERS.map(({ key, text }) => button(text, keys[key], { key }));
  const acceptIdentical = button("…", keys.b, { key: "b", hidden: true });
  const acceptPage = button("…", keys.p, { key: "p", hidden: true });
  const { exportButton, written } = exportControls(view, "Export choices");
  const pageNumber = element("input", { type: "number", min: 1, ariaLabel: "Page" });
  pageNumber.onchange = () => enqueue(() => turnTo(Math.round(pageNumber.valueAsNumber) || 1));
  pageNumber.onkeyup = ({ key }) => {
    if (key === "Enter") view.focus(); // so that the keys work again
  };
  const pageCount = element("span");
  const summary = element("h3");
  const about = element("div.quiet");
  const figures = element("div.quiet", {}, FIGURES);
  const listing = element("span.wide.quiet");
  const standing = element("div");
  const notices = element("div.notice");
  const comparing = element("div.quiet");
  const tally = element("span.wide.tally");
  const groupList = element("div.groups");
  const empty = element("p.quiet", { hidden: true }, "No group fits this filter.");
  const bar = element(
    "div.bar",
    {},
    element(
      "div.row",
      {},
      previousPage,
      pageNumber,
      pageCount,
      nextPage,
      tally,
      undo,
      exportButton,
    ),
    element("div.row.legend", {}, ...keyLegend(LEGEND), keysHint()),
    written,
  );
  root.append(
    staleNotice(view, () => send("start", page?.filter ?? "all")),
    summary,
    about,
    figures,
    standing,
    notices,
    comparing,
    element("div.row.tools", {}, ...filterButtons, element("span.wide"), acceptIdentical),
    bar,
    groupList,
    empty,
    element("div.row", {}, acceptPage, listing),
  );

  // A clicked button may go away, or be disabled, and would take the keys with it.
  function keepFocus(event) {
    const byMouse = event.detail > 0;
    if (byMouse && !event.target.closest("input, dialog")) view.focus();
  }
  root.addEventListener("click", keepFocus, { capture: true });
  listen(root, () => keys);
  view.poll(catchUp);
  view.onClose(() => visibility.disconnect());
  send("start", "all").then(() => {
    view.focusIfStandalone();
    if (page) moveCursor(cursor.row, cursor.place);
  });
  return view.close;
}
