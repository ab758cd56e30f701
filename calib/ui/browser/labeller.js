// Shows the question, and turns keys and clicks into answers for labeller.py.
const PATIENCE_MS = 200, STALLED_MS = 5000;
// Nobody judges a pair in less, so a key that comes sooner was meant for the one before.
const DWELL_MS = 300, DWELL_AFTER_SURPRISE_MS = 1000;
const SHEET_HELP = "Mark each pair that differs, even two shots of one scene. A resized, cropped or watermarked copy is the same. As a check, some pairs have one part moved: mark those too.";

// With `onward`, the end of labelling offers to call that.
function labellerView(model, el, onward) {
  const view = openView(model, el, "labeller");
  const { root } = view;
  const [compared, sheet, loadSheet] = [comparison(view), contactSheet(view), sheetLoader(view)];
  const prepared = remembering(12, (a, b) => prepare(view, [a, b]));
  const loaded = (now) => (now.sheet ? loadSheet(now.sheet) : now.pair && prepared(...now.pair));
  const asking = () => Boolean(state.pair || state.sheet);
  // `screen` is "loading", "shown" or "blocked". Keys count only while `ready`.
  let [state, screen, ready, acting, showing] = [null, "loading", false, false, 0];

  function offered(action) {
    if (!state || action === "undo") return Boolean(state?.undo);
    if (action === "more") return !asking() && state.canContinue;
    if (action === "onward") return Boolean(onward) && !asking() && !state.paused;
    if (action === "switch") return asking() && state.sheets !== null;
    if (action === "leave") return asking() && screen === "blocked";
    return Boolean(action === "confirm" ? state.sheet : state.pair) && screen === "shown";
  }

  async function act(action) {
    if (!ready || acting || !offered(action)) return;
    if (action === "onward") return onward();
    if (action === "confirm" && !sheet.allSeen()) return;
    acting = true;
    view.calm();
    const next = (await view.command("act", state.turn, action, sheet.marks())) ?? (await view.command("state"));
    acting = false;
    take(next, next?.sheet || state.sheet || next?.earlier ? DWELL_AFTER_SURPRISE_MS : DWELL_MS);
  }

  function take(next, dwell) {
    if (!next || next.turn < state?.turn) return;
    if (!state) view.focusOnItsOwnPage();
    const sameTurn = next.turn === state?.turn;
    state = next;
    if (sameTurn) describe();
    else show(dwell);
  }

  async function show(dwell) {
    const [own, now] = [++showing, state];
    const after = (ms, then) => setTimeout(() => own === showing && then(), ms);
    let arming;
    function put(pair, how, note) {
      [screen, ready] = [how, false];
      delete root.dataset.ready;
      root.classList.toggle("calib-sheeted", Boolean(pair?.pairs));
      compared.show(pair?.pairs ? null : pair, note);
      sheet.show(pair?.pairs && pair);
      describe();
      clearTimeout(arming);
      arming = after(dwell, () => {
        ready = true;
        if (how !== "loading") root.dataset.ready = now.turn;
      });
    }
    ready = false;
    delete root.dataset.ready;
    const slow = [after(PATIENCE_MS, () => put(null, "loading", "Loading…")), after(STALLED_MS, () => put(null, "blocked", "Still loading…"))];
    const pair = await loaded(now)?.catch((error) => error);
    slow.forEach(clearTimeout);
    if (own !== showing) return;
    put(pair instanceof Error ? null : pair, pair?.showable ? "shown" : "blocked", pair?.message);
    if (pair?.files) controls.same.lastChild.textContent = pair.rate ? "Same video" : "Same picture";
    root.dataset.turn = now.turn;
    if (!asking()) return;
    view.load("seen", now.turn).catch(() => {});
    preload(now);
  }

  // Follows the store, and shows a pair whose files have come back.
  async function catchUp() {
    if (acting) return;
    const next = await view.load("state");
    if (acting) return;
    take(next, DWELL_AFTER_SURPRISE_MS);
    if (!offered("leave") || root.dataset.turn !== String(next.turn)) return;
    if ((await loaded(next)).showable && state.turn === next.turn) show(DWELL_AFTER_SURPRISE_MS);
  }

  // One pair at a time, so that a quick labeller leaves no queue behind.
  async function preload(now) {
    for (const files of now.upcoming) if (state.turn === now.turn) await prepared(...files).catch(() => {});
    for (const files of now.pair ? [now.pair, ...now.upcoming] : []) if (state.turn === now.turn) await prepared(...files).then((pair) => pair.strips()).catch(() => {});
    if (!now.sheets || state.turn !== now.turn) return;
    for (const files of await view.load("ahead").catch(() => [])) if (state.turn === now.turn) await loadSheet([files]).catch(() => {});
  }

  function describe() {
    root.classList.toggle("calib-ended", !asking());
    bar.value = state.done;
    library.textContent = state.library;
    count.textContent = state.paused ? "" : `${state.labels.toLocaleString("en")} label${state.labels === 1 ? "" : "s"}`;
    message.replaceChildren(...prose(!state.earlier && (asking() || !(state.settled || state.paused)) ? state.message : ""));
    last.textContent = last.title = state.last;
    const again = state.earlier && `Have a second look. ${state.earlier.by} answer was “${state.earlier.label}”. ${state.message}`;
    notice.textContent = state.warning || again || "";
    const title = state.paused ? "Labelling is paused, and will go on by itself." : state.settled ? "That is all for now." : "That is this sitting's budget.";
    const saved = `Your answers are saved.${onward ? "" : ` For the result, run ${state.command}.`}`;
    const terms = ["th", "cutoff", "Precision", "Recall", "Certified"].filter((term) => new RegExp(`\\b${term}\\b`, "i").test(state.message));
    const outcome = element("p", {}, ...prose(state.settled || state.paused ? state.message : ""));
    ending.replaceChildren(...(asking() ? [] : [element("h3", {}, title), outcome, element("p.quiet", {}, ...prose(state.paused ? "" : saved)), glossary(...terms)]));
    for (const action in controls) controls[action].disabled = !offered(action);
    for (const action of ["more", "onward", "switch"]) controls[action].hidden = controls[action].disabled;
    blocked.hidden = controls.leave.disabled;
    controls.switch.lastChild.textContent = state.sheet ? "One at a time" : state.sheets ? "No sheets" : "Use sheets";
    controls.undo.lastChild.textContent = state.undo ? `Undo ${state.undo.label}` : "Undo";
    controls.undo.title = state.undo ? `Withdraws ${state.undo.text}` : "Nothing to undo";
  }

  const bindings = [
    ...Object.entries(ANSWERS),
    ["enter", ["confirm", "All are the same"]],
    ["enter", ["onward", "See the result"]],
    ...Object.entries({ k: ["more", "Keep going"], z: ["undo", "Undo"], o: ["switch", "One at a time"], l: ["leave", "Leave them out"] }),
  ];
  const keys = { backspace: () => act("undo") };
  const controls = {};
  for (const [key, [action, text]] of bindings) {
    keys[key] = () => act(action);
    const once = (event) => event.detail < 2 && act(action);
    controls[action] = Object.assign(button(text, once, key), { disabled: true, hidden: ["more", "onward", "switch"].includes(action) });
    controls[action].dataset.action = action;
  }
  keys.enter = () => act(state?.sheet ? "confirm" : "onward");
  for (const own of [controls.confirm, controls.onward]) own.className = "calib-primary";
  sheet.node.onchange = () => {
    const marked = Object.keys(sheet.marks()).length;
    controls.confirm.lastChild.textContent = marked ? `${marked} marked, the rest are the same` : "All are the same";
  };
  const { leave, ...answers } = controls;
  const why = "A pair that cannot be shown takes no answer. Put the file back, or scan again if it is gone. Or leave out all such files: the result is then about the rest, and says so.";
  const blocked = element("div.row.notice", { hidden: true }, element("span.wide", {}, why), leave);
  const bar = element("progress", { value: 0, ariaLabel: "Progress" });
  const [count, message, last] = [element("strong"), element("span.wide.quiet"), element("span.last", { role: "status" })];
  const [ending, notice] = [element("div.ending"), element("div.notice.again", { role: "status" })];
  const library = element("span.quiet.library");
  const legend = Object.entries({ "←→↑↓": "Move", d: "Different", m: "Similar shot", u: "Unsure", c: "Compare" });
  root.append(
    element("div.row", {}, library, bar, count, message, keysHint(), last),
    blocked,
    notice,
    element("p.on-sheet", {}, SHEET_HELP),
    sheet.node,
    compared.node,
    ending,
    element(
      "div.row.foot",
      {},
      element("div.row.wide.answers", {}, ...Object.values(answers)),
      compared.tools,
      element("div.row.legend.on-sheet", {}, ...legend.map(([key, text]) => element("span", {}, element("kbd", {}, key), text))),
    ),
  );
  root.addEventListener("click", () => root.isConnected && !root.querySelector("dialog[open]") && root.focus({ preventScroll: true }));
  listen(root, () => (root.classList.contains("calib-sheeted") ? { ...keys, ...sheet.keys } : { ...compared.keys(), ...keys }));
  view.command("state").then((first) => take(first, DWELL_MS));
  view.poll(catchUp);
  return view.close;
}
