// Shows the question, and turns keys and clicks into answers for labeller.py.
const ANSWERS = { s: ["same", "Same"], d: ["different", "Different"], m: ["similar", "Similar shot"], u: ["unsure", "Unsure"] };
const PATIENCE_MS = 200, STALLED_MS = 5000;
// Nobody judges a pair in less, so a key that comes sooner was meant for the one before.
const DWELL_MS = 300, DWELL_AFTER_SURPRISE_MS = 1000;

function render({ model, el }) {
  const view = openView(model, el, "labeller");
  const { root } = view;
  const compared = comparison(view);
  const prepared = remembering(12, (a, b) => prepare(view, [a, b]));
  // `screen` is "loading", "shown" or "blocked". Keys count only while `ready`.
  let [state, screen, ready, acting, showing] = [null, "loading", false, false, 0];

  function offered(action) {
    if (!state || action === "undo") return Boolean(state?.undo);
    if (action === "more") return !state.pair && state.canContinue;
    return Boolean(state.pair) && screen === (action === "leave" ? "blocked" : "shown");
  }

  async function act(action) {
    if (!ready || acting || !offered(action)) return;
    acting = true;
    view.calm();
    const next = (await view.command("act", state.turn, action)) ?? (await view.command("state"));
    acting = false;
    take(next, DWELL_MS);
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
      compared.show(pair, note);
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
    const pair = await (now.pair && prepared(...now.pair).catch((error) => error));
    slow.forEach(clearTimeout);
    if (own !== showing) return;
    put(pair instanceof Error ? null : pair, pair?.showable ? "shown" : "blocked", pair?.message);
    if (pair?.sides) controls.same.lastChild.textContent = pair.rate ? "Same video" : "Same picture";
    root.dataset.turn = now.turn;
    if (!now.pair) return;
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
    if ((await prepared(...next.pair)).showable && state.turn === next.turn) show(DWELL_AFTER_SURPRISE_MS);
  }

  // One pair at a time, so that a quick labeller leaves no queue behind.
  async function preload(now) {
    for (const files of now.upcoming) if (state.turn === now.turn) await prepared(...files).catch(() => {});
    for (const files of [now.pair, ...now.upcoming]) if (state.turn === now.turn) await prepared(...files).then((pair) => pair.strips()).catch(() => {});
  }

  function describe() {
    root.classList.toggle("calib-ended", !state.pair);
    bar.value = state.done;
    count.textContent = state.paused ? "" : `${state.labels.toLocaleString("en")} label${state.labels === 1 ? "" : "s"}`;
    message.replaceChildren(...prose(state.pair || !(state.settled || state.paused) ? state.message : ""));
    last.textContent = last.title = state.last;
    const [title, more] = state.paused
      ? ["Labelling is paused, and will go on by itself.", state.message]
      : [state.settled ? state.message : "That is this sitting's budget.", `Your answers are saved. For the result, run \`${state.command}\`.`];
    ending.replaceChildren(element("h3", {}, title), element("p.quiet", {}, ...prose(more)));
    for (const action in controls) controls[action].disabled = !offered(action);
    controls.more.hidden = controls.more.disabled;
    blocked.hidden = controls.leave.disabled;
    controls.undo.lastChild.textContent = state.undo ? `Undo “${state.undo.label}”` : "Undo";
    controls.undo.title = state.undo ? `Withdraws ${state.undo.text}` : "Nothing to undo";
  }

  const bindings = { ...ANSWERS, k: ["more", "Keep going"], z: ["undo", "Undo"], l: ["leave", "Leave them out"] };
  const keys = { backspace: () => act("undo") };
  const controls = {};
  for (const [key, [action, text]] of Object.entries(bindings)) {
    keys[key] = () => act(action);
    const once = (event) => event.detail < 2 && act(action);
    controls[action] = Object.assign(button(text, once, key), { disabled: true, hidden: action === "more" });
    controls[action].dataset.action = action;
  }
  const { leave, ...answers } = controls;
  const why = "A pair that cannot be shown takes no answer. Put the file back, or scan again if it is gone. Or leave out all such files: the result is then about the rest, and says so.";
  const blocked = element("div.row.notice", { hidden: true }, element("span.wide", {}, why), leave);
  const bar = element("progress", { value: 0, ariaLabel: "Progress" });
  const [count, message, last] = [element("strong"), element("span.wide.quiet"), element("span.last", { role: "status" })];
  const ending = element("div.ending");
  const hint = element("span.hint", {}, "Click here to use the keys");
  root.append(
    element("div.row", {}, bar, count, message, hint, last),
    blocked,
    compared.node,
    ending,
    element("div.row", {}, element("div.row.wide.answers", {}, ...Object.values(answers)), compared.tools),
  );
  root.addEventListener("click", () => root.focus({ preventScroll: true }));
  listen(root, () => ({ ...compared.keys(), ...keys }));
  view.command("state").then((first) => take(first, DWELL_MS));
  view.poll(catchUp);
  return view.close;
}

export default { render };
