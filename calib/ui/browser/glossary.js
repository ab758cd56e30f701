// Explains the terms that a view uses.
import { element } from "./elements.js";

const TERMS = {
  th: "The threshold. Two hashes match when they differ by at most this much.",
  cutoff:
    "How alike two files must also be, from 0 to 1. For videos, it is the share of frames that match.",
  Precision: "The share of the matching pairs that really are duplicates.",
  "File precision":
    "The share of the grouped files that really are copies of their representative, which is the best copy of their group.",
  Recall:
    "Of the duplicate pairs that calib came across, the share that match. Copies that its search missed are not counted.",
  Certified:
    "Your answers show, with 95% confidence, that the precision meets the target among all the matches, and not only those that you saw.",
};
const TH_BESIDE_CUTOFF =
  "How far apart two hashes may be. It goes with the cutoff, and is no threshold by itself.";

// A list of these terms with their meanings. Falsy names are left out.
export function glossary(...names) {
  const meanings = names.includes("cutoff") ? { ...TERMS, th: TH_BESIDE_CUTOFF } : TERMS;
  const entry = (name) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, meanings[name]));
  return element("dl.terms", {}, ...names.filter(Boolean).map(entry));
}
