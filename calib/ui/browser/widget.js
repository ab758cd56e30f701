// What every view has: its root element, and its line to the widget in Python.
import { cached } from "./cache.js";
import { button, element, picture, primaryButton, prose } from "./elements.js";
import { STANDALONE } from "./host.js";
import { keepKeys } from "./keys.js";

const SLOW_MS = 5000;
const POLL_MS = 2000;
const THUMBNAILS_REMEMBERED = 400;
// A page of its own knows when Python has gone, and a notebook does not.
const SLOW_TEXT = STANDALONE
  ? "Still working…"
  : "Python is not answering, so your last step is not saved. If it was stopped or restarted, run the cell again. What was saved is safe.";
const STARTING_TEXT = STANDALONE
  ? SLOW_TEXT
  : "Waiting for Python, which may be busy with other cells. If it was stopped or restarted, run this cell again.";

// Adds an empty view to `parent`, and connects it to the widget's `model`.
export function openView(model, parent, name) {
  const problem = element("div.problem", { role: "alert" });
  const working = element("div.notice.working", { role: "status", hidden: true });
  const root = element(`div.view.${name}`, { tabIndex: 0 }, problem, working);
  const unanswered = new Map();
  const closing = new AbortController();
  let hasStarted = false;

  function showProblem(error) {
    problem.replaceChildren(...prose(error.message));
  }

  function clearProblem() {
    problem.replaceChildren();
  }

  function clearSlowText() {
    if ([SLOW_TEXT, STARTING_TEXT].includes(problem.textContent)) clearProblem();
  }

  function receive({ id, result, error, progress }) {
    if (progress) {
      working.textContent = progress;
      working.hidden = false;
      clearSlowText();
      return;
    }
    const request = unanswered.get(id);
    working.hidden = true;
    hasStarted ||= Boolean(request);
    unanswered.delete(id);
    if (error === undefined) request?.resolve(result);
    else request?.reject(new Error(error));
  }

  // Calls the widget's method of that name. It rejects if that fails.
  function load(method, ...args) {
    return new Promise((resolve, reject) => {
      const id = Math.random();
      unanswered.set(id, { resolve, reject });
      try {
        model.send({ id, name: method, args });
      } catch {
        receive({ id, error: SLOW_TEXT });
      }
    });
  }

  // As `load`, for what the user asked for. If it fails, it shows why and gives undefined.
  async function command(method, ...args) {
    const slowTimer = setTimeout(() => {
      if (working.hidden) showProblem({ message: hasStarted ? SLOW_TEXT : STARTING_TEXT });
    }, SLOW_MS);
    try {
      const result = await load(method, ...args);
      clearSlowText();
      return result;
    } catch (error) {
      showProblem(error);
    } finally {
      clearTimeout(slowTimer);
    }
  }

  // Puts each file's thumbnail into its holder. They load in the order asked for, two at a time,
  // and only while they are still on the page.
  const queues = [Promise.resolve(), Promise.resolve()];
  const loadThumbnails = cached(THUMBNAILS_REMEMBERED, (...files) => load("thumbnails", ...files));
  function fillThumbnails(holders, files) {
    async function fill() {
      if (!holders.some((holder) => holder.isConnected)) return;
      const thumbnails = await loadThumbnails(...files);
      for (const [n, holder] of holders.entries()) {
        holder.replaceChildren(await picture(thumbnails[n]));
      }
    }
    queues.push(queues.shift().then(fill).catch(showProblem));
  }

  function onClose(action) {
    closing.signal.addEventListener("abort", action);
  }

  // Runs `check` every few seconds while the view is in sight, and whenever its tab comes back.
  function poll(check) {
    let busy = false;
    async function run() {
      if (busy || document.hidden || !root.offsetParent) return;
      busy = true;
      await check().catch(() => {});
      busy = false;
    }
    const timer = setInterval(run, POLL_MS);
    document.addEventListener("visibilitychange", run, { signal: closing.signal });
    onClose(() => clearInterval(timer));
  }

  function focus() {
    root.focus({ preventScroll: true });
  }

  // On a page of its own, the keys work without a click.
  function focusIfStandalone() {
    if (STANDALONE && !root.contains(document.activeElement)) focus();
  }

  if (!STANDALONE) keepKeys(root, closing.signal);
  model.on("msg:custom", receive);
  onClose(() => model.off("msg:custom", receive));
  parent.append(root);
  return {
    root,
    load,
    command,
    showProblem,
    clearProblem,
    fillThumbnails,
    poll,
    focus,
    focusIfStandalone,
    onClose,
    isClosed: () => closing.signal.aborted,
    close: () => closing.abort(),
  };
}

// A button for the widget's `export`, and the line that says what it wrote. `getArguments` gives
// the command's arguments at the click.
export function exportControls(view, text, getArguments = () => []) {
  const written = element("div.written", { role: "status" });
  async function save() {
    view.clearProblem();
    written.textContent = (await view.command("export", ...getArguments())) ?? "";
  }
  return { exportButton: primaryButton(text, save), written };
}

// A notice that appears once the store has moved on from what the view shows. `redraw` follows a
// refresh.
export function staleNotice(view, redraw) {
  const setStale = (stale) => view.root.classList.toggle("calib-stale", stale);
  async function refresh() {
    view.clearProblem();
    if (!(await view.command("refresh"))) return;
    await redraw();
    setStale(false);
  }
  view.poll(async () => setStale(await view.load("is_stale")));
  const text = element(
    "span.wide",
    {},
    "The library or its labels have changed, so this page is out of date.",
  );
  return element("div.row.notice.refresh", { role: "status" }, text, button("Refresh", refresh));
}
