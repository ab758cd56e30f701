// Pages through the groups, and sends each choice to review.py.
const MEMBERS_AT_ONCE = 12;

// `choose` takes the places of the members to keep. With none, the group is unreviewed.
function groupPanel(view, group, choose) {
  const cards = [];

  // A group's first click keeps just that file, or removes just that file.
  function set(place, keep) {
    const kept = new Set(group.kept.length || keep ? group.kept : group.members.keys());
    kept[keep ? "add" : "delete"](place);
    if (kept.size) choose([...kept]);
    else view.complain(new Error("One file of each group is always kept. Choose Keep on another first."));
  }

  function card(member, place) {
    const against = group.members[place ? 0 : 1];
    const files = place ? [against.file, member.file] : [member.file, against.file];
    const onclick = () => compareInDialog(view, files, `Group ${group.number}: ${member.evidence || against.evidence}`);
    const holder = element("button.thumbnail", { type: "button", onclick, title: "Compare closely", ariaLabel: "Compare closely" });
    const why = place ? element("div", {}, member.evidence) : element("div.suggested", {}, `Suggested: ${group.reason}`);
    const toggles = [button("Keep", () => set(place, true)), button("Remove", () => set(place, false))];
    view.thumbnails([holder], "thumbnail", member.file);
    return element("div.member", {}, holder, why, element("div.quiet", {}, member.facts), fileName(member.name), element("div.row.toggles", {}, ...toggles));
  }

  function add(many) {
    const added = group.members.slice(cards.length, cards.length + many).map((member, n) => card(member, cards.length + n));
    cards.push(...added);
    members.append(...added);
    more.hidden = cards.length === group.members.length;
    more.textContent = `Show more (${(group.members.length - cards.length).toLocaleString("en")} hidden)`;
    update();
  }

  function update() {
    const kept = new Set(group.kept);
    for (const [place, node] of cards.entries()) {
      node.dataset.choice = !kept.size ? "" : kept.has(place) ? "keep" : "remove";
      for (const toggle of node.lastChild.children) toggle.ariaPressed = toggle.textContent.toLowerCase() === node.dataset.choice;
    }
    clear.disabled = !kept.size;
    node.classList.toggle("calib-reviewed", kept.size > 0);
  }

  const members = element("div.members");
  const more = button("", () => add(4 * MEMBERS_AT_ONCE));
  const clear = button("Clear", () => choose([]));
  const header = element(
    "div.row",
    {},
    element("div.wide", {}, element("h4", {}, `Group ${group.number.toLocaleString("en")}`), element("div.quiet", {}, group.size)),
    element("div.row.tools", {}, button("Keep suggested", () => choose([0])), button("Keep all", () => choose([...group.members.keys()])), clear),
  );
  const node = element("section.group", {}, header, members, more);
  node.style.setProperty("--members", Math.min(group.members.length, 6));
  add(MEMBERS_AT_ONCE);
  return { node, update };
}

function render({ model, el }) {
  const view = openView(model, el, "review");
  let [page, panels] = [null, []];

  // A choice shows at once, so that the next click builds on it, and is taken back if it was not saved.
  async function choose(choices) {
    view.calm();
    written.textContent = "";
    for (const group of page.groups) group.kept = choices[group.number] ?? group.kept;
    for (const panel of panels) panel.update();
    const saved = await view.command("choose", choices);
    if (saved) tally.textContent = saved;
    else turnTo(page.page);
  }

  async function turnTo(wanted) {
    const next = await view.command("page", wanted);
    if (!next) return;
    page = next;
    panels = page.groups.map((group) => groupPanel(view, group, (kept) => choose({ [group.number]: kept })));
    groups.replaceChildren(...panels.map((panel) => panel.node));
    summary.textContent = page.summary;
    rule.textContent = `Each file matches the first of its group by ${page.rule}. Your choices are only recorded: calib deletes nothing.`;
    notices.replaceChildren(...page.notices.map((notice) => element("p", {}, ...prose(notice))));
    tally.textContent = page.tally;
    Object.assign(number, { value: page.page, max: page.pages });
    pages.textContent = `of ${page.pages.toLocaleString("en")}`;
    [earlier.disabled, later.disabled] = [page.page === 1, page.page === page.pages];
    accept.hidden = !page.groups.length;
    if (view.root.dataset.page && view.root.getBoundingClientRect().top < 0) view.root.scrollIntoView();
    view.root.dataset.page = page.page;
  }

  function acceptPage() {
    choose(Object.fromEntries(page.groups.filter((group) => !group.kept.length).map((group) => [group.number, [0]])));
  }

  const step = (by) => () => page && turnTo(page.page + by);
  const [earlier, later] = [button("Previous", step(-1), "←"), button("Next", step(1), "→")];
  const number = element("input", { type: "number", min: 1, ariaLabel: "Page", onchange: () => turnTo(Math.round(number.valueAsNumber) || 1) });
  const [summary, rule, tally, pages] = [element("h3"), element("div.quiet"), element("span.wide.tally"), element("span")];
  const [groups, notices] = [element("div.groups"), element("div.notice")];
  const [exporter, written] = exportButton(view, "Export choices");
  const accept = Object.assign(button("Keep the suggested copy in this page's other groups", acceptPage), { hidden: true });
  const bar = element("div.bar", {}, element("div.row", {}, earlier, number, pages, later, tally, exporter), written);
  view.root.append(staleNotice(view, () => turnTo(page?.page ?? null)), summary, rule, notices, bar, groups, element("div.row", {}, accept));
  listen(view.root, () => (view.root.querySelector("dialog[open]") ? {} : { arrowleft: step(-1), arrowright: step(1) }));
  turnTo(null);
  return view.close;
}

export default { render };
