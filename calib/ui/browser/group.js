// One group of the review. It draws what Python has stored, and decides nothing itself.
const MEMBERS_AT_ONCE = 12;
const ROLES = { suggested: "Suggested", spare: "Spare", version: "Not spare", comparing: "Comparing…" };

// `act(name, key, file)` is called for each click. `sight` watches which files come on the screen.
function groupPanel(view, first, act, sight) {
  let group = first, count = MEMBERS_AT_ONCE;
  const cards = new Map();
  const on = (name, file) => (event) => event.detail < 2 && act(name, group.key, file);

  function card({ file, name, facts }) {
    const holder = element("button.thumbnail", { type: "button", onclick: on("compare", file), title: "Compare closely", ariaLabel: "Compare closely" });
    const [why, evidence, held] = [element("div.why"), element("div.quiet"), element("div.held")];
    const toggles = { keep: button("Keep", on("keep", file)), remove: button("Remove", on("remove", file)) };
    const apart = Object.assign(button("Not a duplicate", on("apart", file)), { className: "calib-apart" });
    const parts = [why, evidence, element("div.quiet", {}, facts), fileName(name), held];
    const node = element("div.member", { onclick: on("point", file) }, holder, ...parts, element("div.row.toggles", {}, ...Object.values(toggles), apart));
    for (const control of node.querySelectorAll("button")) control.addEventListener("click", (event) => event.stopPropagation());
    function update(member) {
      Object.assign(node.dataset, { choice: member.choice ?? "", role: member.role });
      why.replaceChildren(element("strong", {}, ROLES[member.role]), member.reason && `: ${member.reason}`);
      evidence.textContent = member.evidence;
      held.textContent = member.held && `Held back, since ${member.held}.`;
      for (const choice in toggles) toggles[choice].ariaPressed = member.choice === choice;
      apart.hidden = group.members.slice(1).every((other) => other.exact);
    }
    sight.observe(holder);
    return { node, holder, update };
  }

  function update(next = group) {
    group = next;
    const drawn = group.members.slice(0, count);
    const added = drawn.filter(({ file }) => !cards.has(file));
    for (const member of added) cards.set(member.file, card(member));
    const nodes = drawn.map(({ file }) => cards.get(file).node);
    if (nodes.some((own, n) => own !== members.children[n])) members.replaceChildren(...nodes);
    for (const member of drawn) cards.get(member.file).update(member);
    if (added.length) {
      const files = [...new Set([drawn[0], ...added].map(({ file }) => file))];
      view.thumbnails(files.map((file) => cards.get(file).holder), "thumbnails", ...files);
    }
    title.textContent = `Group ${group.number.toLocaleString("en")}`;
    size.textContent = group.size;
    more.hidden = drawn.length === group.members.length;
    more.textContent = `Show more (${(group.members.length - drawn.length).toLocaleString("en")} hidden)`;
    clear.disabled = group.members.every(({ choice }) => !choice);
    node.classList.toggle("calib-reviewed", group.members.every(({ choice }) => choice));
  }

  // Gives the card of the member at that place, and draws it first if need be.
  function reveal(place) {
    if (place >= count) count = place + MEMBERS_AT_ONCE;
    update();
    return cards.get(group.members[place].file).node;
  }

  const [title, size, members] = [element("h4"), element("div.quiet"), element("div.members")];
  const more = button("", () => reveal(Math.min(count + 3 * MEMBERS_AT_ONCE, group.members.length - 1)));
  const clear = button("Clear", on("clear"));
  const accept = Object.assign(button("Accept", on("accept")), { title: "Remove the spare files, and keep the others" });
  const header = element("div.row", {}, element("div.wide", {}, title, size), element("div.row.tools", {}, accept, button("Keep all", on("keep_all")), clear));
  const node = element("section.group", {}, header, members, more);
  node.style.setProperty("--members", Math.min(group.members.length, 6));
  update();
  return {
    node,
    update,
    reveal,
    // The group as Python gave it, with the files whose thumbnails have been in sight.
    seen: () => ({ ...group, shown: [...cards].filter(([, { holder }]) => holder.dataset.seen && holder.firstChild).map(([file]) => file) }),
  };
}
