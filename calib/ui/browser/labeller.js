// Shows the questions of labeller.py. answering.js decides what each key and click does.
import { ANSWERS, Answering, KEYS } from "./answering.js";
import { cached } from "./cache.js";
import { comparison, loadPair } from "./comparison.js";
import { button, element, keyLegend, onSingleClick, prose, relabel } from "./elements.js";
import { glossary } from "./glossary.js";
import { keysHint, listen } from "./keys.js";
import { withCommas } from "./numbers.js";
import { progressBar } from "./progress.js";
import { contactSheet, sheetLoader } from "./sheet.js";
import { openView } from "./widget.js";

const PAIRS_REMEMBERED = 12;
const SHEET_HELP =
  "Mark each pair that differs, even two shots of one scene. A cropped, mirrored, turned or captioned copy is the same. As a check, some have one part moved: mark those too.";
const BLOCKED_HELP =
  "A pair that cannot be shown takes no answer. Put the file back, or scan again if it is gone. Or leave out all such files: the result is then about the rest, and says so.";
const SHEET_LEGEND = {
  "←→↑↓": "Move",
  d: "Different",
  m: "Similar shot",
  u: "Unsure",
  c: "Compare",
};
const ALL_SAME = "All are the same";
// An `occasional` button is hidden, and not just disabled, while its action is not offered.
const BUTTONS = [
  ...ANSWERS.map(({ key, label, text }) => ({ action: label, key, text })),
  { action: "confirm", key: "enter", text: ALL_SAME, primary: true },
  { action: "onward", key: "enter", text: "See the result", primary: true, occasional: true },
  { action: "more", key: "k", text: "Keep going", occasional: true },
  { action: "undo", key: "z", text: "Undo" },
  { action: "switch", key: "o", text: "One at a time", occasional: true },
  { action: "leave", key: "l", text: "Leave them out" },
];

function endingTitle(state) {
  if (state.paused) return "Labelling is paused, and will go on by itself.";
  return state.settled ? "That is all for now." : "That is this sitting's budget.";
}

// What stands in place of a question once there is none.
function endingParts(state, { suggestsCommand }) {
  const outcome = state.settled || state.paused ? state.message : "";
  const nextStep = suggestsCommand ? ` For the result, run ${state.command}.` : "";
  const saved = state.paused ? "" : `Your answers are saved.${nextStep}`;
  const isMentioned = (term) => new RegExp(`\\b${term}\\b`, "i").test(state.message);
  return [
    element("h3", {}, endingTitle(state)),
    element("p", {}, ...prose(outcome)),
    element("p.quiet", {}, ...prose(saved)),
    glossary(...["th", "cutoff", "Precision", "Recall", "Certified"].filter(isMentioned)),
  ];
}

function noticeText({ warning, earlier, message }) {
  if (warning) return warning;
  return earlier
    ? `Have a second look. ${earlier.by} answer was “${earlier.label}”. ${message}`
    : "";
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
  const sheet = contactSheet(view, (marked) =>
    relabel(controls.confirm, marked ? `${marked} marked, the rest are the same` : ALL_SAME),
  );
  const loadSheet = sheetLoader(view);
  const loadSingle = cached(PAIRS_REMEMBERED, (a, b) => loadPair(view, [a, b]));
  const answering = new Answering({
    send,
    fetchState: () => view.load("state"),
    loadQuestion: (state) => (state.sheet ? loadSheet(state.sheet) : loadSingle(...state.pair)),
    draw,
    describe,
    markReady,
    onDrawn,
    sheetWasSeen: sheet.wasSeen,
    goOnward,
  });

  // If Python refuses, the state is fetched again, since that may have moved on.
  async function send(turn, action) {
    view.clearProblem();
    return (await view.command("act", turn, action, sheet.marks.marked)) ?? view.command("state");
  }

  function draw(question, note) {
    const isSheet = Boolean(question?.pairs);
    root.classList.toggle("calib-sheeted", isSheet);
    compared.show(isSheet ? null : question, note);
    sheet.show(isSheet ? question : null);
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
      const nextSheet = await view.load("ahead").catch(() => []);
      await loadEach(nextSheet, (files) => loadSheet([files]));
    }
  }

  function describe() {
    const { state, isAsking } = answering;
    root.classList.toggle("calib-ended", !isAsking);
    progress.show(state.progress, { withPurpose: !state.earlier });
    library.textContent = state.library;
    const noun = state.labels === 1 ? "label" : "labels";
    count.textContent = state.paused ? "" : `${withCommas(state.labels)} ${noun}`;
    lastAnswer.textContent = state.last;
    lastAnswer.title = state.last;
    notice.textContent = noticeText(state);
    ending.replaceChildren(...(isAsking ? [] : endingParts(state, { suggestsCommand: !goOnward })));
    for (const { action, occasional } of BUTTONS) {
      controls[action].disabled = !answering.offers(action);
      if (occasional) controls[action].hidden = !answering.offers(action);
    }
    blocked.hidden = !answering.offers("leave");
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
  const blocked = element(
    "div.row.notice",
    { hidden: true },
    element("span.wide", {}, BLOCKED_HELP),
    leave,
  );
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
    element("p.on-sheet", {}, SHEET_HELP),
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
