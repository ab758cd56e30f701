// Shows the question, and turns keys and clicks into answers for labeller.py.
const ANSWERS = { s: ["same", "Same"], d: ["different", "Different"], m: ["similar", "Similar shot"], u: ["unsure", "Unsure"] };
const PATIENCE_MS = 200;

function render({ model, el }) {
  const view = openView(model, el, "labeller");
  const { root } = view;
  const compared = comparison(view);
  const prepared = remembering(12, (a, b) => prepare(view, [a, b]));
  // `seen` is the turn whose pair is on screen. Only that pair can be judged.
  let state = null, seen = null;

  function allowed(action) {
    if (action === "undo") return Boolean(state);
    if (action === "more") return state && !state.pair && state.canContinue;
    // A file that never loads can still be passed over.
    return state?.pair && (seen === state.turn || (action === "unsure" && "stalled" in root.dataset));
  }

  async function act(action) {
    if (!allowed(action)) return;
    view.calm();
    show((await view.command("act", state.turn, action)) ?? (await view.command("state")));
  }

  async function show(next) {
    if (!next || next.turn <= (state?.turn ?? -1)) return;
    if (!state && document.body.dataset.voila) focusWhenShown();
    state = next;
    delete root.dataset.ready;
    delete root.dataset.stalled;
    const slow = setTimeout(() => {
      if (state !== next) return;
      root.dataset.stalled = "";
      compared.show(null, "Loading…");
      describe();
    }, PATIENCE_MS);
    const pair = await (next.pair && prepared(...next.pair).catch((error) => error));
    clearTimeout(slow);
    if (state !== next) return;
    const failed = pair instanceof Error;
    compared.show(failed ? null : pair, pair?.message);
    seen = next.turn;
    describe();
    if (pair?.sides) controls.same.lastChild.textContent = pair.rate ? "Same video" : "Same picture";
    Object.assign(root.dataset, { pair: next.pair?.join("-") ?? "", ready: next.turn });
    if (next.pair) preload(next);
  }

  // On a page of its own, the keys work without a click. Voilà keeps the page hidden at first.
  function focusWhenShown() {
    root.focus();
    if (document.activeElement !== root) setTimeout(focusWhenShown, 20);
  }

  // One pair at a time, so that a quick labeller leaves no queue behind.
  async function preload(now) {
    for (const files of now.upcoming) if (state === now) await prepared(...files).catch(() => {});
    for (const files of [now.pair, ...now.upcoming]) if (state === now) await prepared(...files).then((pair) => pair.strips()).catch(() => {});
  }

  function describe() {
    root.classList.toggle("calib-ended", !state.pair);
    bar.value = state.done;
    count.textContent = `${state.labels.toLocaleString("en")} label${state.labels === 1 ? "" : "s"}`;
    message.textContent = state.pair || !state.settled ? state.message : "";
    last.textContent = state.last;
    ending.replaceChildren(
      element("h3", {}, state.settled ? state.message : "That is this sitting's budget."),
      element("p.quiet", {}, ...prose(`Your answers are saved. For the result, run \`${state.command}\`.`)),
    );
    for (const action in controls) controls[action].disabled = !allowed(action);
    controls.more.hidden = controls.more.disabled;
  }

  const bindings = { ...ANSWERS, k: ["more", "Keep going"], z: ["undo", "Undo"] };
  const keys = { backspace: () => act("undo") };
  const controls = {};
  for (const [key, [action, text]] of Object.entries(bindings)) {
    keys[key] = () => act(action);
    controls[action] = Object.assign(button(text, keys[key], key), { disabled: true, hidden: action === "more" });
    controls[action].dataset.action = action;
  }
  const bar = element("progress", { value: 0, ariaLabel: "Progress" });
  const [count, message, last] = [element("strong"), element("span.wide.quiet"), element("span", { role: "status" })];
  const ending = element("div.ending");
  const hint = element("span.hint", {}, "Click here to use the keys");
  root.append(
    element("div.row", {}, bar, count, message, hint, last),
    compared.node,
    ending,
    element("div.row", {}, element("div.row.wide.answers", {}, ...Object.values(controls)), compared.tools),
  );
  root.addEventListener("click", () => root.focus({ preventScroll: true }));
  listen(root, () => ({ ...compared.keys(), ...keys }));
  view.command("state").then(show);
  return view.close;
}

export default { render };
