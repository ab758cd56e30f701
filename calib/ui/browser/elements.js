// The small elements that every view is built from.

// Makes an element. `spelling` is its tag and classes, as "div.row.wide". Falsy children are left
// out. Strings become text nodes, so a file name is never read as markup.
export function element(spelling, properties = {}, ...children) {
  const [tag, ...classes] = spelling.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.map((name) => `calib-${name}`));
  node.append(...children.filter(Boolean));
  return node;
}

// The nodes of a text in which the words between backticks are code.
export function prose(text) {
  return text.split("`").map((part, n) => (n % 2 ? element("code", {}, part) : part));
}

// A button. It shows the `key` that does the same, and takes any other properties of an element.
export function button(text, onclick, { key, ...properties } = {}) {
  const keyCap = key && element("kbd", {}, key);
  return element("button", { type: "button", onclick, ...properties }, keyCap, text);
}

export function primaryButton(text, onclick, properties = {}) {
  return button(text, onclick, { className: "calib-primary", ...properties });
}

// Changes a button's text, and keeps its key.
export function relabel(control, text) {
  control.lastChild.textContent = text;
}

// A click handler that takes a double click as one.
export function onSingleClick(action) {
  return (event) => {
    if (event.detail < 2) action();
  };
}

// The entries of a legend, from a mapping of each key to what it does.
export function keyLegend(meanings) {
  return Object.entries(meanings).map(([key, text]) =>
    element("span", {}, element("kbd", {}, key), text),
  );
}

export function fileName(path) {
  const cut = path.lastIndexOf("/") + 1;
  const folder = element("span.folder", {}, path.slice(0, cut));
  return element("div.name", { title: path }, folder, element("span", {}, path.slice(cut)));
}

// A decoded image, or else the reason that there is none.
export async function picture({ src, problem }, alt = "") {
  if (!src) return element("div.missing", { title: problem }, problem);
  const image = element("img", { src, alt, draggable: false });
  await image.decode().catch(() => {});
  image.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
  return image;
}
