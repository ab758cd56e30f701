// What every view is built from: elements, the line to Python, keys and thumbnails.
const SLOW_MS = 5000;
const POLL_MS = 2000;
const OWN_PAGE = Boolean(document.body.dataset.calibPage);
// A page of its own knows when Python has gone, and a notebook does not.
const SLOW = OWN_PAGE ? "Still working…" : "Python is not answering, so your last step is not saved. If it was stopped or restarted, run the cell again. What was saved is safe.";
const TERMS = {
  th: "The threshold. Two hashes match when they differ by at most this much.",
  cutoff: "How alike two files must also be, from 0 to 1. For videos, it is the share of frames that match.",
  Precision: "The share of the matching pairs that really are duplicates.",
  "File precision": "The share of the grouped files that really are copies of their representative, which is the best copy of their group.",
  Recall: "Of the duplicate pairs that calib came across, the share that match. Copies that its search missed are not counted.",
  Certified: "Your answers show, with 95% confidence, that the precision meets the target among all the matches, and not only those that you saw.",
};

// Strings become text nodes, so a file name is never read as markup.
function element(spelling, properties = {}, ...children) {
  const [tag, ...classes] = spelling.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.map((name) => `calib-${name}`));
  node.append(...children.filter((child) => child));
  return node;
}

function prose(text) {
  return text.split("`").map((part, n) => (n % 2 ? element("code", {}, part) : part));
}

function button(text, onclick, key) {
  return element("button", { type: "button", onclick }, key && element("kbd", {}, key), text);
}

// `written` says what the button wrote. `args` gives the command's arguments at the click.
function exportButton(view, text, args = () => []) {
  const written = element("div.written", { role: "status" });
  async function save() {
    view.calm();
    written.textContent = (await view.command("export", ...args())) ?? "";
  }
  return [Object.assign(button(text, save), { className: "calib-primary" }), written];
}

// Appears once the store has moved on from what the view shows. `redraw` follows a refresh.
function staleNotice(view, redraw) {
  const mark = (stale) => view.root.classList.toggle("calib-stale", stale);
  async function refresh() {
    view.calm();
    if (!(await view.command("refresh"))) return;
    await redraw();
    mark(false);
  }
  view.poll(async () => mark(await view.load("is_stale")));
  const text = element("span.wide", {}, "The library or its labels have changed, so this page is out of date.");
  return element("div.row.notice.refresh", { role: "status" }, text, button("Refresh", refresh));
}

function glossary(...names) {
  return element("dl.terms", {}, ...names.filter(Boolean).map((name) => element("div", {}, element("dt", {}, name), element("dd", {}, TERMS[name]))));
}

function fileName(path) {
  const cut = path.lastIndexOf("/") + 1;
  const parts = [element("span.folder", {}, path.slice(0, cut)), element("span", {}, path.slice(cut))];
  return element("div.name", { title: path }, ...parts);
}

async function picture({ src, problem }, alt = "") {
  if (!src) return element("div.missing", { title: problem }, problem);
  const node = element("img", { src, alt, draggable: false });
  await node.decode().catch(() => {});
  node.style.setProperty("--shape", node.naturalWidth / node.naturalHeight);
  return node;
}

// Remembers the latest `size` results of `make`, but no failures.
function remembering(size, make) {
  const known = new Map();
  return (...args) => {
    const key = String(args);
    const result = known.get(key) ?? make(...args);
    known.delete(key);
    known.set(key, result);
    if (known.size > size) known.delete(known.keys().next().value);
    result.then((value) => value?.showable === false && known.delete(key), () => known.delete(key));
    return result;
  };
}

function openView(model, el, name) {
  const problem = element("div.problem", { role: "alert" });
  const working = element("div.notice.working", { role: "status", hidden: true });
  const root = element(`div.view.${name}`, { tabIndex: 0 }, problem, working);
  const waiting = new Map();
  const closing = new AbortController();

  function receive({ id, result, error, progress }) {
    if (progress) {
      Object.assign(working, { textContent: progress, hidden: false });
      if (problem.textContent === SLOW) problem.replaceChildren();
      return;
    }
    working.hidden = true;
    const [resolve, reject] = waiting.get(id) ?? [];
    waiting.delete(id);
    if (error === undefined) resolve?.(result);
    else reject?.(new Error(error));
  }

  function load(call, ...args) {
    return new Promise((resolve, reject) => {
      const id = Math.random();
      waiting.set(id, [resolve, reject]);
      try {
        model.send({ id, name: call, args });
      } catch {
        receive({ id, error: SLOW });
      }
    });
  }

  function complain(error) {
    problem.replaceChildren(...prose(error.message));
  }

  // Gives undefined if it fails, and shows why.
  async function command(call, ...args) {
    const slow = setTimeout(() => working.hidden && complain({ message: SLOW }), SLOW_MS);
    try {
      const result = await load(call, ...args);
      if (problem.textContent === SLOW) problem.replaceChildren();
      return result;
    } catch (error) {
      complain(error);
    } finally {
      clearTimeout(slow);
    }
  }

  // Thumbnails load in the order asked for, two at a time, and only while still on the page.
  const lanes = [Promise.resolve(), Promise.resolve()];
  const small = remembering(400, load);
  function thumbnails(holders, call, ...args) {
    const fill = async () => {
      if (!holders.some((holder) => holder.isConnected)) return;
      const sides = [await small(call, ...args)].flat();
      for (const [n, holder] of holders.entries()) holder.replaceChildren(await picture(sides[n]));
    };
    lanes.push(lanes.shift().then(fill).catch(complain));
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
    closing.signal.addEventListener("abort", () => clearInterval(timer));
  }

  // There the keys work without a click.
  function focusOnItsOwnPage() {
    if (OWN_PAGE && !root.contains(document.activeElement)) root.focus({ preventScroll: true });
  }

  if (!OWN_PAGE) keepKeys(root, closing.signal);
  model.on("msg:custom", receive);
  closing.signal.addEventListener("abort", () => model.off("msg:custom", receive));
  el.append(root);
  return {
    root,
    load,
    command,
    complain,
    thumbnails,
    poll,
    focusOnItsOwnPage,
    calm: () => problem.replaceChildren(),
    closed: closing.signal,
    close: () => closing.abort(),
  };
}
