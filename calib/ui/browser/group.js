// One group of the review. It draws what Python has stored, and decides nothing itself.
import { button, element, fileName, onSingleClick } from "./elements.js";
import { withCommas } from "./numbers.js";

const MEMBERS_AT_ONCE = 12;
const MOST_COLUMNS = 6;
const ROLES = {
  suggested: "Suggested",
  spare: "Spare",
  version: "Not spare",
  comparing: "Comparing…",
};

// The card of one file. `handler(action)` gives the click handler for an action on that file.
function memberCard({ name, facts }, handler) {
  const thumbnail = element("button.thumbnail", {
    type: "button",
    onclick: handler("compare"),
    title: "Compare closely",
    ariaLabel: "Compare closely",
  });
  const why = element("div.why");
  const evidence = element("div.quiet");
  const held = element("div.held");
  const keep = button("Keep", handler("keep"));
  const remove = button("Remove", handler("remove"));
  const apart = button("Not a duplicate", handler("apart"), { className: "calib-apart" });
  const node = element(
    "div.member",
    { onclick: handler("point") },
    thumbnail,
    why,
    evidence,
    element("div.quiet", {}, facts),
    fileName(name),
    held,
    element("div.row.toggles", {}, keep, remove, apart),
  );
  for (const control of node.querySelectorAll("button")) {
    control.addEventListener("click", (event) => event.stopPropagation());
  }

  function update(member, { allIdentical }) {
    node.dataset.choice = member.choice ?? "";
    node.dataset.role = member.role;
    why.replaceChildren(
      element("strong", {}, ROLES[member.role]),
      member.reason ? `: ${member.reason}` : "",
    );
    evidence.textContent = member.evidence;
    held.textContent = member.held ? `Held back, since ${member.held}.` : "";
    keep.ariaPressed = member.choice === "keep";
    remove.ariaPressed = member.choice === "remove";
    apart.hidden = allIdentical;
  }
  return { node, thumbnail, update };
}

// The panel of a group. `onClick(action, groupKey, file)` is called for each click. `visibility`
// is an observer that marks the thumbnails which come on the screen.
export function groupPanel(view, firstState, { onClick, visibility }) {
  let group = firstState;
  let mostDrawn = MEMBERS_AT_ONCE;
  const cards = new Map();
  const handler = (action, file) => onSingleClick(() => onClick(action, group.key, file));

  function addCards(added) {
    for (const member of added) {
      const card = memberCard(member, (action) => handler(action, member.file));
      visibility.observe(card.thumbnail);
      cards.set(member.file, card);
    }
    // With the first file among them, videos show a moment that they share with it.
    const files = [...new Set([group.members[0], ...added].map(({ file }) => file))];
    view.fillThumbnails(
      files.map((file) => cards.get(file).thumbnail),
      files,
    );
  }

  function update(next = group) {
    group = next;
    const drawn = group.members.slice(0, mostDrawn);
    const added = drawn.filter(({ file }) => !cards.has(file));
    if (added.length) addCards(added);
    const nodes = drawn.map(({ file }) => cards.get(file).node);
    if (nodes.some((card, n) => card !== members.children[n])) members.replaceChildren(...nodes);
    const allIdentical = group.members.slice(1).every(({ exact }) => exact);
    for (const member of drawn) cards.get(member.file).update(member, { allIdentical });
    title.textContent = `Group ${withCommas(group.number)}`;
    size.textContent = group.size;
    const hiddenCount = group.members.length - drawn.length;
    more.hidden = !hiddenCount;
    more.textContent = `Show more (${withCommas(hiddenCount)} hidden)`;
    clear.disabled = group.members.every(({ choice }) => !choice);
    node.classList.toggle(
      "calib-reviewed",
      group.members.every(({ choice }) => choice),
    );
  }

  // Gives the card of the member at that place, and draws it first if need be.
  function reveal(place) {
    if (place >= mostDrawn) mostDrawn = place + MEMBERS_AT_ONCE;
    update();
    return cards.get(group.members[place].file).node;
  }

  // The group as Python gave it, with the files whose thumbnails have been `shown` on the screen.
  function asSeen() {
    const wasShown = ({ thumbnail }) => thumbnail.dataset.seen && thumbnail.firstChild;
    return { ...group, shown: [...cards.keys()].filter((file) => wasShown(cards.get(file))) };
  }

  const title = element("h4");
  const size = element("div.quiet");
  const members = element("div.members");
  const more = button("", () =>
    reveal(Math.min(mostDrawn + 3 * MEMBERS_AT_ONCE, group.members.length - 1)),
  );
  const accept = button("Accept", handler("accept"), {
    title: "Remove the spare files, and keep the others",
  });
  const clear = button("Clear", handler("clear"));
  const tools = element(
    "div.row.tools",
    {},
    accept,
    button("Keep all", handler("keep_all")),
    clear,
  );
  const header = element("div.row", {}, element("div.wide", {}, title, size), tools);
  const node = element("section.group", {}, header, members, more);
  node.style.setProperty("--members", Math.min(group.members.length, MOST_COLUMNS));
  update();
  return { node, update, reveal, asSeen };
}
