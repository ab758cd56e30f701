// The guide's own two steps: the result, and the export. Each gives its parts, and what Enter does.
function primary(text, action) {
  return Object.assign(button(text, action, "enter"), { className: "calib-primary" });
}

function resultStep(result, go) {
  const [text, next] = result.chosen || result.labelled ? [`Try ${result.chosen ? "other thresholds" : "thresholds of your own"}`, "explore"] : ["Go to labelling", "label"];
  const onward = () => go(next);
  const charts = result.charts.map((src, n) => element("div.chart", {}, element("img", { src, alt: n ? "Precision and recall" : "The histogram" })));
  const badge = result.chosen && element(result.certified ? "span.badge.same" : "span.badge", {}, result.certified ? "certified" : "not certified");
  const parts = [
    element("h3", {}, result.headline, " ", badge),
    ...(result.notes ?? []).map((note) => element("p", {}, ...prose(note))),
    result.advice && element(result.certified ? "p.quiet" : "p", {}, result.certified && OWN_PAGE && "In the terminal: ", ...prose(result.advice)),
    element("div.row", {}, primary(text, onward), result.chosen ? button("Go straight to the export", () => go("export")) : !result.labelled && button("Try thresholds of your own", () => go("explore"))),
    element("div.charts", {}, ...charts),
    glossary("th", result.cutoffs && "cutoff", "Precision", "File precision", "Recall", "Certified"),
    element("p.quiet", {}, `The histogram counts the pairs at each distance. Copies lie on the left, and unrelated files on the right. ${result.histogram}`),
    element("p.quiet", {}, result.basis),
  ];
  return { parts, enter: onward };
}

// `write` exports. `following` is the [text, action] that comes after that.
function exportStep(config, write, following, go) {
  const done = config.held && !config.reason && (config.held === config.recommended || !config.recommended);
  const fact = (name, text) => text && element("p", {}, element("strong", {}, `${name}: `), text);
  const none = !config.recommended && !done;
  const [text, enter] = done ? following : none ? ["Choose a threshold of your own", () => go("explore")] : [config.held ? "Replace it with the recommended rule" : "Write the config", write];
  const usage = `import calib\n\nrule = calib.load_config(${JSON.stringify(config.path)})\nrule.matches("a.jpg", "b.jpg")`;
  const parts = [
    element("h3", {}, done ? "The config is written." : none ? "There is no recommended threshold to export yet." : "Write the threshold down."),
    element("p.quiet", {}, "A config is a small text file that holds the rule and the evidence for it. The review uses it, and so can your own code."),
    fact("File", element("code", {}, config.path)),
    fact("It holds", config.held && `${config.held}. ${config.reason}`),
    fact("Recommended", !done && config.recommended),
    element("div.row", {}, primary(text, enter), config.held && !done && button("Keep it, and go on", following[1])),
    done && element("pre.usage", {}, usage),
  ];
  return { parts, enter };
}
