// Shows the questions of labeller.py. answering.js decides what each key and click does.
import { ANSWERS, Answering, KEYS } from "./answering.js";
import { cached } from "./cache.js";
import { comparison, loadPair } from "./comparison.js";
import { button, element, keyLegend, onSingleClick, prose, relabel } from "./elements.js";
import { glossary } from "./glossary.js";
import { keysHint, listen } from "./keys.js";
import { withCommas } from "./numbers.js";
import { progressBar } from "./progress.js";
import { contactSheet, sheetLoader, showMissed } from "./sheet.js";
import { openView } from "./widget.js";

const PAIRS_REMEMBERED = 12;
const PROBLEMS_NAMED = 3;
const SHEET_HELP =
  "On this sheet, mark each pair that is not a copy, even two shots of one scene. It is still a copy if it was cropped, mirrored, recoloured or given a caption or logo. To check your attention, calib has altered a few pairs by moving one part: mark those too.";
const FORM_HELP = {
  thumbnails: "",
  "close-ups": "The two squares magnify the part where a pair differs most.",
  filmstrips:
    "Each row is one video, at the same four moments. The two squares magnify the part where they differ most.",
};
const BLOCKED_HELP =
  "A pair that cannot be shown takes no answer. Put the file back, or scan again if it is gone. Or leave out all such files: the result is then about the rest, and says so.";
const SLOW_HELP = "This is slow to load, as a long video or a distant drive can be.";
const SLOW_PAIR_HELP = `${SLOW_HELP} You can wait, or leave out the files that have not loaded.`;
const SLOW_SHEET_HELP = `${SLOW_HELP} You can wait, or take the pairs one at a time.`;
const SHEET_LEGEND = {
  "←→↑↓": "Move",
  d: "Different",
  m: "Similar shot",
  u: "Unsure",
  c: "Compare",
};
const TERMS_OF_AN_ENDING = ["th", "cutoff", "Precision", "Recall", "Certified"];
const ALL_SAME = "All are the same";
// An `occasional` button is hidden, and not just disabled, while its action is not offered.
const BUTTONS = [
  ...ANSWERS.map(({ key, label, text }) => ({ action: label, key, text })),
  { action: "confirm", key: "enter", text: ALL_SAME, primary: true },
  { action: "onward", key: "enter", text: "See the result", primary: true, occasional: true },
  { action: "more", key: "k", text: "Keep going", occasional: true },
  { action: "undo", key: "z", text: "Undo" },
  { action: "switch", key: "o", text: "One at a time", occasional: true },
  { action: "leave", key: "l", text: "Leave them out", occasional: true },
];

function endingTitle(state) {
  if (state.paused) return "Labelling is paused, and will go on by itself.";
  return state.settled
    ? "That is all for now."
    : "You have answered as many questions as you asked for.";
}

// What stands in place of a question once there is none. Beside a plain `outcome`, the exact
// message is one click away.
function endingParts(state, { suggestsCommand }) {
  const message = state.settled || state.paused ? state.message : "";
  const nextStep = suggestsCommand ? ` For the result, run ${state.command}.` : "";
  const saved = state.paused ? "" : `Your answers are saved.${nextStep}`;
  const isMentioned = (term) => new RegExp(`\\b${term}\\b`, "i").test(message);
  const usesHash = isMentioned("hash") || isMentioned("th");
  const terms = glossary(usesHash && "Hash", ...TERMS_OF_AN_ENDING.filter(isMentioned));
  const exact = [terms, element("p", {}, ...prose(message))];
  const summary = element("summary", {}, "What exactly the answers show");
  return [
    element("h3", {}, endingTitle(state)),
    ...(state.outcome ? [element("p", {}, state.outcome)] : exact),
    element("p.quiet", {}, ...prose(saved)),
    ...(state.outcome ? [element("details.details", {}, summary, ...exact)] : []),
  ];
}

// Why a pair is asked a second time.
function noticeText({ again, earlier, message }) {
  return earlier
    ? `Have a second look. ${earlier.by} answer was “${earlier.label}”. ${message}`
    : again;
}

// Why the question takes no answer. `problems` name the files that cannot be shown.
function hindranceText({ isSlow, isBlocked, state }, problems) {
  if (isSlow) return state.sheet ? SLOW_SHEET_HELP : SLOW_PAIR_HELP;
  return isBlocked ? [...problems, BLOCKED_HELP].join(" ") : "";
}

function problemsOf(question) {
  const problems = question?.sides.flat().map((side) => side.problem) ?? [];
  return [...new Set(problems.filter(Boolean))].slice(0, PROBLEMS_NAMED);
}

function switchText(state) {
  if (state.sheet) return "One at a time";
  return state.sheets ? "No sheets" : "Use sheets";
}

// With `goOnward`, the end of labelling offers to call that.
export function labellerView(model, parent, goOnward) {
  const view = openView(model, parent, "labeller");
  const { root } = view;
  const compared = comparison(view);
  const sheet = contactSheet(view, keepMarks);
  let problems = [];
  const loadSheet = sheetLoader(view);
  const loadSingle = cached(PAIRS_REMEMBERED, (a, b) => loadPair(view, [a, b]));
  const answering = new Answering({
    send,
    fetchState: () => view.load("state"),
    loadQuestion: (state) =>
      state.sheet ? loadSheet(state.form, state.sheet) : loadSingle(...state.pair),
    draw,
    describe,
    markReady,
    onDrawn,
    sheetWasSeen: sheet.wasSeen,
    showMissed: (missed) => showMissed(view, loadSheet, missed),
    goOnward,
  });

  // Python keeps them, so that they outlast a reload or a change of step.
  function keepMarks(marked) {
    const count = Object.keys(marked).length;
    relabel(controls.confirm, count ? `${count} marked, the rest are the same` : ALL_SAME);
    if (String(sheet.marks.pairs) !== String(answering.state.sheet)) return; // its turn is over
    view.load("mark", answering.state.turn, marked).catch(() => {});
  }

  // If Python refuses, the state is fetched again, since that may have moved on.
  async function send(turn, action) {
    view.clearProblem();
    return (await view.command("act", turn, action, sheet.marks.marked)) ?? view.command("state");
  }

  function draw(question, note) {
    const isSheet = Boolean(question?.pairs);
    root.classList.toggle("calib-sheeted", isSheet);
    compared.show(isSheet ? null : question, note);
    if (isSheet) sheetHelp.textContent = `${SHEET_HELP} ${FORM_HELP[question.form]}`;
    sheet.show(isSheet ? question : null, answering.state.marks);
    problems = problemsOf(question);
    if (question && !isSheet) relabel(controls.same, question.rate ? "Same video" : "Same picture");
  }

  function markReady(turn) {
    if (turn === null) delete root.dataset.ready;
    else root.dataset.ready = turn;
  }

  function onDrawn(state) {
    root.dataset.turn = state.turn;
    if (!answering.isAsking) return;
    view.load("seen", state.turn).catch(() => {});
    preload(state);
  }

  // Loads what may come next. It goes one pair at a time and stops with the turn, so that a quick
  // labeller leaves no queue behind.
  async function preload(state) {
    const isCurrent = () => answering.state.turn === state.turn;
    async function loadEach(pairs, load) {
      for (const files of pairs) {
        if (isCurrent()) await load(files).catch(() => {});
      }
    }
    await loadEach(state.upcoming, (files) => loadSingle(...files));
    if (state.pair) {
      const loadStrips = async (files) => (await loadSingle(...files)).loadStrips();
      await loadEach([state.pair, ...state.upcoming], loadStrips);
    }
    if (state.sheets && isCurrent()) {
      const { form, pairs } = await view.load("ahead").catch(() => ({ pairs: [] }));
      await loadEach(pairs, (files) => loadSheet(form, [files]));
    }
  }

  // The state comes again every few seconds, which must not close the details.
  function drawEnding(parts) {
    const text = parts.map((part) => part.textContent).join("");
    if (text !== ending.textContent) ending.replaceChildren(...parts);
  }

  function describe() {
    const { state, isAsking } = answering;
    root.classList.toggle("calib-ended", !isAsking);
    progress.show(state.progress, { withPurpose: !state.earlier });
    library.textContent = state.library;
    const noun = state.labels === 1 ? "label" : "labels";
    count.textContent = state.paused ? "" : `${withCommas(state.labels)} ${noun}`;
    lastAnswer.textContent = state.last;
    lastAnswer.title = state.measured ? `${state.last} (${state.measured})` : state.last;
    notice.textContent = noticeText(state);
    drawEnding(isAsking ? [] : endingParts(state, { suggestsCommand: !goOnward }));
    for (const { action, occasional } of BUTTONS) {
      controls[action].disabled = !answering.offers(action);
      if (occasional) controls[action].hidden = !answering.offers(action);
    }
    hindrance.textContent = hindranceText(answering, problems);
    blocked.hidden = !hindrance.textContent;
    relabel(controls.switch, switchText(state));
    relabel(controls.undo, state.undo ? `Undo ${state.undo.label}` : "Undo");
    controls.undo.title = state.undo ? `Withdraws ${state.undo.text}` : "Nothing to undo";
  }

  const controls = {};
  for (const { action, key, text, primary, occasional } of BUTTONS) {
    const onclick = onSingleClick(() => answering.act(action));
    controls[action] = button(text, onclick, { key, disabled: true, hidden: Boolean(occasional) });
    controls[action].dataset.action = action;
    if (primary) controls[action].className = "calib-primary";
  }
  const { leave, ...footButtons } = controls;
  const hindrance = element("span.wide");
  const blocked = element("div.row.notice", { hidden: true }, hindrance, leave);
  const sheetHelp = element("p.on-sheet");
  const library = element("span.quiet.library");
  const progress = progressBar();
  const count = element("span.quiet");
  const lastAnswer = element("span.last", { role: "status" });
  const notice = element("div.notice.again", { role: "status" });
  const ending = element("div.ending");
  root.append(
    element("div.row", {}, library, ...progress.nodes, count, keysHint(), lastAnswer),
    blocked,
    notice,
    sheetHelp,
    sheet.node,
    compared.node,
    ending,
    element(
      "div.row.foot",
      {},
      element("div.row.wide.answers", {}, ...Object.values(footButtons)),
      compared.tools,
      element("div.row.legend.on-sheet", {}, ...keyLegend(SHEET_LEGEND)),
    ),
  );

  const keys = Object.fromEntries(KEYS.map((key) => [key, () => answering.press(key)]));
  listen(root, () => {
    const showsSheet = root.classList.contains("calib-sheeted");
    return showsSheet ? { ...keys, ...sheet.keys } : { ...compared.keys(), ...keys };
  });
  root.addEventListener("click", () => {
    if (root.isConnected && !root.querySelector("dialog[open]")) view.focus();
  });
  view.command("state").then((first) => {
    view.focusIfStandalone();
    answering.receive(first);
  });
  view.poll(() => answering.catchUp());
  return view.close;
}
