// Pages through the groups by keys or clicks. It shows a choice only once review.py has stored it.
const FILTERS = { all: "All", identical: "Byte-identical", spare: "Spare", versions: "Versions", unreviewed: "Unreviewed" };
// A key that has waited this long behind another is dropped: the page may have changed since.
const QUEUED_MS = 2000;
const FILLING_MS = 400;
// "Not a duplicate" moves the cursor to another file, and nobody can have judged that one so soon.
const UNSEEN_MS = 600;

function reviewView(model, el) {
  const view = openView(model, el, "review");
  const { root } = view;
  let [page, panels, queue] = [null, new Map(), Promise.resolve()];
  // The group and the file that the keys act on.
  let [row, place] = [0, 0];
  let filling;
  // When the action that is running was asked for, and when the last file was set apart.
  let [askedAt, setApartAt] = [0, -Infinity];
  const sight = new IntersectionObserver((entries) => entries.forEach((e) => e.isIntersecting && (e.target.dataset.seen = "true")), { threshold: 0.5 });
  const here = () => ({ filter: page.filter, page: page.page });
  const current = () => page.groups[row];

  function inTurn(action) {
    const asked = performance.now();
    function run() {
      askedAt = asked;
      return page && performance.now() - asked < QUEUED_MS && action();
    }
    queue = queue.then(run).catch(view.complain);
  }

  // If Python refuses, the page is fetched again, since that is often why.
  async function send(call, ...args) {
    view.calm();
    written.textContent = "";
    root.dataset.busy = "true";
    const next = await view.command(call, ...args);
    draw(next ?? (page && (await view.command("page", here()))), true);
    written.textContent = next?.done ?? "";
    delete root.dataset.busy;
    return next;
  }

  function draw(next, moved) {
    if (!next) return;
    const [before, file] = page ? [current()?.key, current()?.members[place]?.file] : [];
    const turned = next.page !== page?.page || next.filter !== page?.filter;
    page = next;
    panels = new Map(page.groups.map((group) => [group.key, panels.get(group.key) ?? groupPanel(view, group, click, sight)]));
    const nodes = [...panels.values()].map((panel) => panel.node);
    if (nodes.length !== groups.children.length || nodes.some((node, n) => node !== groups.children[n])) groups.replaceChildren(...nodes);
    for (const group of page.groups) panels.get(group.key).update(group);
    describe();
    clearTimeout(filling);
    if (page.groups.some((group) => group.members[0].role === "comparing") && !view.closed.aborted) {
      filling = setTimeout(() => catchUp().catch(() => {}), FILLING_MS);
    }
    const found = page.groups.findIndex((group) => group.key === (page.group ?? before));
    const to = found >= 0 ? found : turned ? 0 : row;
    point(to, Math.max(page.groups[to]?.members.findIndex((member) => member.file === file) ?? 0, 0), moved);
    if (moved && document.activeElement === document.body && document.hasFocus()) root.focus({ preventScroll: true });
  }

  async function catchUp() {
    const asked = page;
    const next = page && !root.dataset.busy && (await view.load("page", { ...here(), wait: 0 }));
    if (next && page === asked && !root.dataset.busy) draw(next, false);
  }

  function describe() {
    summary.textContent = page.summary;
    about.replaceChildren(element("strong", {}, page.library), " · ", ...prose(page.about));
    comparing.textContent = page.comparing ? `Still comparing the files of ${page.comparing.toLocaleString("en")} groups. You can start.` : "";
    standing.replaceChildren(...prose(page.standing));
    standing.hidden = !page.standing;
    standing.className = page.certified ? "calib-quiet calib-verdict" : "calib-notice";
    notices.replaceChildren(...page.notices.map((notice) => element("p", {}, ...prose(notice))));
    tally.textContent = page.tally;
    if (document.activeElement !== number) number.value = page.page;
    number.max = page.pages;
    pages.textContent = `of ${page.pages.toLocaleString("en")}`;
    [earlier.disabled, later.disabled, undo.disabled] = [page.page === 1, page.page === page.pages, !page.undo];
    undo.title = page.undo;
    for (const name in filters) filters[name].ariaPressed = name === page.filter;
    identical.hidden = !page.identical;
    identical.lastChild.textContent = `Accept all byte-identical groups (${page.identical.toLocaleString("en")})`;
    acceptPage.hidden = !page.groups.length;
    acceptPage.lastChild.textContent = `Accept the ${page.certified ? "spare" : "byte-identical"} files that were on the screen`;
    empty.hidden = page.groups.length > 0;
    root.dataset.page = page.page;
  }

  function point(toRow, toPlace, scroll = true) {
    root.querySelector("[aria-current]")?.removeAttribute("aria-current");
    row = Math.max(Math.min(toRow, page.groups.length - 1), 0);
    if (!current()) return;
    place = Math.min(toPlace, current().members.length - 1);
    const panel = panels.get(current().key), card = panel.reveal(place);
    card.ariaCurrent = "true";
    if (scroll && root.contains(document.activeElement)) (panel.node.offsetHeight < 0.7 * innerHeight ? panel.node : card).scrollIntoView({ block: "nearest" });
  }

  async function turnTo(wanted) {
    if (wanted === page.page || !(await send("page", { ...here(), page: wanted }))) return;
    if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
  }

  // Past the last group of a page comes the next page.
  async function stepGroup(by, toPlace = 0) {
    if (page.groups[row + by]) return point(row + by, toPlace);
    if (page.page + by < 1 || page.page + by > page.pages) return;
    await turnTo(page.page + by);
    point(by > 0 ? 0 : Infinity, toPlace);
  }

  const stepFile = (by) => (current()?.members[place + by] ? point(row, place + by) : stepGroup(by, by > 0 ? 0 : Infinity));

  async function setApart(...args) {
    if (askedAt < setApartAt + UNSEEN_MS) return view.complain({ message: "D came twice, and the second did nothing. Press it again if this file is no duplicate either." });
    if (await send("set_apart", here(), ...args)) setApartAt = performance.now();
  }

  function compare() {
    const { key, number, members } = current();
    const [head, other] = [members[0], members[place || 1]];
    const apart = () => inTurn(() => setApart(panels.get(key).seen(), ...(place ? [other.file] : [head.file, other.file])));
    const title = `Group ${number}: ${[other.reason, other.evidence].filter(Boolean).join("; ")}`;
    compareInDialog(view, [head.file, other.file], title, other.exact ? {} : { d: ["Not a duplicate", apart] });
  }

  // Each acts on the file or the group under the cursor.
  const seen = () => panels.get(current().key).seen();
  const mark = (choice) => () => send("mark", here(), seen(), current().members[place].file, choice);
  const whole = (name) => (onward) => send("act", { ...here(), onward }, seen(), name);
  const actions = {
    point: () => {},
    keep: mark("keep"),
    remove: mark("remove"),
    accept: whole("accept"),
    keep_all: whole("keep_all"),
    clear: whole("clear"),
    apart: () => setApart(seen(), current().members[place].file),
    compare,
  };

  function click(name, key, file) {
    inTurn(() => {
      const at = page.groups.findIndex((group) => group.key === key);
      if (at < 0) return;
      setApartAt = -Infinity;
      point(at, Math.max(page.groups[at].members.findIndex((member) => member.file === file), 0), false);
      return actions[name](false);
    });
  }

  const press = (name) => () => current() && actions[name](true);
  const bindings = {
    arrowleft: () => stepFile(-1),
    arrowright: () => stepFile(1),
    arrowup: () => stepGroup(-1),
    arrowdown: () => stepGroup(1),
    pageup: () => turnTo(Math.max(page.page - 1, 1)),
    pagedown: () => turnTo(Math.min(page.page + 1, page.pages)),
    n: () => send("next_unreviewed", here(), current()?.key ?? null),
    k: press("keep"),
    r: press("remove"),
    a: press("accept"),
    e: press("keep_all"),
    d: press("apart"),
    c: press("compare"),
    z: () => page.undo && send("undo", here()),
    p: () => send("accept_page", here(), [...panels.values()].map((panel) => panel.seen())),
    b: () => send("accept_identical", here()),
    ...Object.fromEntries(Object.keys(FILTERS).map((name, n) => [n + 1, () => send("start", name)])),
  };
  // Any other key shows that the next D is meant.
  const pressed = (key, action) => () => {
    if (key !== "d") setApartAt = -Infinity;
    return action();
  };
  const keys = Object.fromEntries(Object.entries(bindings).map(([key, action]) => [key, () => inTurn(pressed(key, action))]));

  const [earlier, later, undo] = [button("Previous", keys.pageup), button("Next", keys.pagedown), button("Undo", keys.z, "z")];
  const filters = Object.fromEntries(Object.entries(FILTERS).map(([name, text], n) => [name, button(text, keys[n + 1], String(n + 1))]));
  const [identical, acceptPage] = [button("…", keys.b, "b"), button("…", keys.p, "p")].map((node) => Object.assign(node, { hidden: true }));
  const number = element("input", { type: "number", min: 1, ariaLabel: "Page", onchange: () => inTurn(() => turnTo(Math.round(number.valueAsNumber) || 1)) });
  // The keys work again once the number is in.
  number.addEventListener("keyup", ({ key }) => key === "Enter" && root.focus({ preventScroll: true }));
  const [summary, standing, tally, pages] = [element("h3"), element("div"), element("span.wide.tally"), element("span")];
  const [groups, notices, comparing] = [element("div.groups"), element("div.notice"), element("div.quiet")];
  const empty = element("p.quiet", { hidden: true }, "No group fits this filter.");
  const [exporter, written] = exportButton(view, "Export choices");
  const legend = { "←→↑↓": "Move", k: "Keep", r: "Remove", a: "Accept", e: "Keep all", d: "Not a duplicate", c: "Compare", n: "Next unreviewed" };
  const help = Object.entries(legend).map(([key, text]) => element("span", {}, element("kbd", {}, key), text));
  const bar = element(
    "div.bar",
    {},
    element("div.row", {}, earlier, number, pages, later, tally, undo, exporter),
    element("div.row.legend", {}, ...help, keysHint()),
    written,
  );
  const about = element("div.quiet");
  root.append(
    staleNotice(view, () => send("start", page?.filter ?? "all")),
    summary,
    about,
    standing,
    notices,
    comparing,
    element("div.row.tools", {}, ...Object.values(filters), element("span.wide"), identical),
    bar,
    groups,
    empty,
    element("div.row", {}, acceptPage),
  );
  // A clicked button may go away, or be disabled, and would take the keys with it.
  root.addEventListener("click", (event) => event.detail && !event.target.closest("input, dialog") && root.focus({ preventScroll: true }), true);
  listen(root, () => keys);
  view.poll(catchUp);
  view.closed.addEventListener("abort", () => sight.disconnect());
  send("start", "all").then(() => (view.focusOnItsOwnPage(), page && point(row, place)));
  return view.close;
}
