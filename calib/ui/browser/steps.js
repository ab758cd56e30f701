// The guide's own two steps: the result, and the export. Each gives its `parts`, and what `enter` does.
// An offer is the `text` and the `action` of a button.
import { button, element, primaryButton } from "./elements.js";
import { details } from "./glossary.js";

const HASH_ALONE = "These estimates are for code that compares only hashes, without the pixels.";
const VERIFIED =
  "Here th only proposes pairs, and the cutoff on their pixels' similarity decides. So this th is no threshold for the hash alone.";
const TRADEOFF =
  "A looser rule finds more of the copies (recall), but fewer of its matches are right (precision).";
const WITHOUT_RULE =
  "The step Explore can export a rule of your own, with no guarantee. The step Review shows any exact copies without one.";
const CONFIG =
  "Exporting saves a rule in a small text file, the config. The review goes by it, and so can your own code.";

// A row with the button that Enter presses, and perhaps others.
function actionRow(main, ...others) {
  return element(
    "div.row",
    {},
    main && primaryButton(main.text, main.action, { key: "enter" }),
    ...others.map((other) => other && button(other.text, other.action)),
  );
}

// The button for the step that Python names as the `next` one. There is none at the end.
function nextAction({ next, held }, guide) {
  const to = (text, step) => ({ text, action: () => guide.goTo(step) });
  switch (next) {
    case "label":
      return to("Answer some more pairs", "label");
    case "keep going":
      return { text: "Answer some more pairs", action: guide.keepGoing };
    case "explore":
      return held?.stands ? guide.following : to("See what each rule would match", "explore");
    case "export":
      return held?.stands ? guide.following : to("Go on to export the rule", "export");
    case "review":
      return guide.following;
    default:
      return guide.otherKind;
  }
}

// Charts side by side. `alts` describes the first ones.
function chartRow(images, ...alts) {
  const chart = (src, n) =>
    element("div.chart", {}, element("img", { src, alt: alts[n] ?? "Precision and recall" }));
  return element("div.charts", {}, ...images.map(chart));
}

// A verified rule and its hash alone each have a th, so their charts stand under two headings.
function chartParts({ charts, verifiedCharts }) {
  const first = chartRow(charts, "The histogram");
  if (!verifiedCharts.length) return [first];
  const section = (title, text, row) =>
    element("section.figures", {}, element("h4", {}, title), element("p.quiet", {}, text), row);
  const heatMaps = chartRow(verifiedCharts, "Precision", "Recall");
  return [
    section("The hash alone", HASH_ALONE, first),
    section("The verified rule", VERIFIED, heatMaps),
  ];
}

// `guide` has the actions of guide.js that a step's buttons take.
export function resultStep(result, guide) {
  const [found, ...rest] = result.lead;
  const { held, looser, tradeoff } = result;
  const main = nextAction(result, guide);
  const holdsAnother = held?.stands && !held.isRecommended && result.next === "export";
  const lead = element(
    "div.lead",
    {},
    element("h3", {}, found),
    ...rest.map((text) => text && element("p", {}, text)),
    holdsAnother &&
      element("p", {}, "You have exported another rule, and the review goes by that."),
    main ? actionRow(main) : element("p.end", {}, "That is all. You can close this page."),
    looser &&
      !holdsAnother &&
      element(
        "div.offer",
        {},
        element("p", {}, looser),
        button("Check the looser rule, and export it", () => guide.take("looser")),
      ),
  );
  const chart =
    tradeoff &&
    element(
      "div",
      {},
      element("p.quiet", {}, TRADEOFF),
      chartRow([tradeoff], "Precision against recall"),
    );
  const exact = { terms: result.terms, paragraphs: [...result.details, result.histogram] };
  const parts = [
    element("div.answer", {}, lead, chart),
    details("The exact claim, its caveats and more charts", exact, ...chartParts(result)),
  ];
  return { parts, enter: main?.action };
}

function offerCard({ role, title, finds, sureness, how, action, isHeld }, { take, isMain }) {
  const onclick = () => take(role);
  const control = isMain
    ? primaryButton(action, onclick, { key: "enter" })
    : button(action, onclick);
  const card = element(
    "section.offer",
    {},
    element("h4", {}, title, " ", role === "recommended" && element("span.badge", {}, role)),
    element("p.finds", {}, finds),
    element("p", {}, sureness),
    element("p.quiet", {}, how),
    isHeld ? element("p.held-now", {}, "✓ This is the rule in the config.") : control,
  );
  card.dataset.role = role;
  return card;
}

function exportTitle({ held, offers }) {
  if (held?.stands) return "The config is written.";
  return offers.length ? "Export a rule." : "There is no rule to export.";
}

// Without a rule on offer, the way on is never back to the explorer, which leads here.
function exportAction(config, guide) {
  if (config.held?.stands) return guide.following;
  if (config.offers.some(({ role }) => role === "recommended")) return null;
  return ["label", "keep going"].includes(config.next)
    ? nextAction(config, guide)
    : guide.otherKind;
}

export function exportStep(config, guide) {
  const { path, held, offers, notice } = config;
  const main = exportAction(config, guide);
  const first = !main && offers.find(({ role }) => role === "recommended");
  const cards = offers.map((offer) =>
    offerCard(offer, { take: guide.take, isMain: offer === first }),
  );
  const usage = `import calib\n\nrule = calib.load_config(${JSON.stringify(path)})\nrule.matches("a.jpg", "b.jpg")`;
  const isEnd = !main && !offers.length;
  const parts = [
    element("h3", {}, exportTitle(config)),
    notice && element("p.notice", { role: "status" }, notice),
    element("p.quiet", {}, CONFIG),
    held && !offers.some(({ isHeld }) => isHeld) && element("p", {}, held.text),
    isEnd && element("p.end", {}, "calib cannot recommend one here, so that is all."),
    isEnd && element("p", {}, WITHOUT_RULE),
    main && actionRow(main),
    cards.length > 0 && element("div.offers", {}, ...cards),
    held &&
      details(
        "What the config holds, and how your code can use it",
        { terms: held.terms, paragraphs: [held.exact, held.reason] },
        element("pre.usage", {}, usage),
      ),
  ];
  return { parts, enter: first ? () => guide.take(first.role) : main?.action };
}
