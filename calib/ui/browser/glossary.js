// Explains the terms that a view uses.
import TERMS from "../../text/terms.json";
import { element, prose } from "./elements.js";

// A list of terms, from a mapping of each to its meaning.
export function termList(meanings) {
  const entry = ([name, meaning]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, meaning));
  return element("dl.terms", {}, ...Object.entries(meanings).map(entry));
}

// What a click shows: the meaning of the `terms`, the `paragraphs` that use them, and any `more`.
export function details(title, { terms, paragraphs }, ...more) {
  const texts = paragraphs.filter(Boolean).map((text) => element("p", {}, ...prose(text)));
  const body = element("div.exact", {}, termList(terms), ...texts, ...more);
  return element("details.details", {}, element("summary", {}, title), body);
}

// A list of these terms with their meanings. Falsy names are left out.
export function glossary(...names) {
  const known = names.includes("cutoff") ? { ...TERMS, th: TERMS["th beside a cutoff"] } : TERMS;
  return termList(Object.fromEntries(names.filter(Boolean).map((name) => [name, known[name]])));
}
