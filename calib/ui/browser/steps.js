// The guide's own two steps: the result, and the export. Each gives its `parts`, and what `enter` does.
// An offer is the `text` and the `action` of a button.
import { button, element, primaryButton, prose } from "./elements.js";
import { glossary } from "./glossary.js";
import { STANDALONE } from "./host.js";

const HASH_ALONE = "These estimates are for code that compares only hashes, without the pixels.";
const VERIFIED =
  "Here th only proposes pairs, and the cutoff on their pixels' similarity decides. So this th is no threshold for the hash alone.";
const WHOLE_RULE =
  "A verified rule compares the pixels too. Apply it whole, and do not copy its th into code that compares only hashes.";

// A row with the offer that Enter takes, and perhaps another.
function offerRow(main, other) {
  return element(
    "div.row",
    {},
    primaryButton(main.text, main.action, { key: "enter" }),
    other && button(other.text, other.action),
  );
}

function resultOffers(result, goTo) {
  const offer = (text, step) => ({ text, action: () => goTo(step) });
  if (result.chosen) {
    return {
      main: offer("Try other thresholds", "explore"),
      other: offer("Go straight to the export", "export"),
    };
  }
  const explore = offer("Try thresholds of your own", "explore");
  return result.labelled
    ? { main: explore }
    : { main: offer("Go to labelling", "label"), other: explore };
}

function badge({ certified }) {
  return certified
    ? element("span.badge.same", {}, "certified")
    : element("span.badge", {}, "not certified");
}

// The advice on a certified rule is only a command, which the page's buttons make needless.
function adviceLine({ advice, certified }) {
  if (!certified) return element("p", {}, ...prose(advice));
  return element("p.quiet", {}, STANDALONE && "In the terminal: ", ...prose(advice));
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

export function resultStep(result, goTo) {
  const { main, other } = resultOffers(result, goTo);
  const parts = [
    element("h3", {}, result.headline, " ", result.chosen && badge(result)),
    ...(result.notes ?? []).map((note) => element("p", {}, ...prose(note))),
    result.advice && adviceLine(result),
    offerRow(main, other),
    result.tradeoff && chartRow([result.tradeoff], "Precision against recall"),
    ...chartParts(result),
    glossary(
      "th",
      result.cutoffs && "cutoff",
      "Precision",
      "File precision",
      "Recall",
      "Certified",
    ),
    element(
      "p.quiet",
      {},
      `The histogram counts the pairs at each distance. Copies lie on the left, and unrelated files on the right. ${result.histogram}`,
    ),
    element("p.quiet", {}, result.basis),
  ];
  return { parts, enter: main.action };
}

function fact(name, value) {
  return value && element("p", {}, element("strong", {}, `${name}: `), value);
}

// `write` exports, and `following` is the offer that comes after that.
export function exportStep(config, { write, following, goTo }) {
  const { path, held, reason, recommended, hashAlone } = config;
  const isWritten = held && !reason && (held === recommended || !recommended);
  let title;
  let main;
  if (isWritten) {
    title = "The config is written.";
    main = following;
  } else if (recommended) {
    title = "Write the threshold down.";
    main = {
      text: held ? "Replace it with the recommended rule" : "Write the config",
      action: write,
    };
  } else {
    title = "There is no recommended threshold to export yet.";
    main = { text: "Choose a threshold of your own", action: () => goTo("explore") };
  }
  const keep = held && !isWritten && { text: "Keep it, and go on", action: following.action };
  const usage = `import calib\n\nrule = calib.load_config(${JSON.stringify(path)})\nrule.matches("a.jpg", "b.jpg")`;
  const parts = [
    element("h3", {}, title),
    element(
      "p.quiet",
      {},
      "A config is a small text file that holds the rule and the evidence for it. The review uses it, and so can your own code.",
    ),
    fact("File", element("code", {}, path)),
    fact("It holds", held && `${held}. ${reason ?? ""}`),
    fact("Recommended", !isWritten && recommended),
    offerRow(main, keep),
    isWritten && element("pre.usage", {}, usage),
    hashAlone && element("p", {}, WHOLE_RULE),
    hashAlone && element("p", {}, ...prose(hashAlone)),
  ];
  return { parts, enter: main.action };
}
