// Plays two videos on one clock, from the frames that frame_streamer.py sends.
const SECONDS_REMEMBERED = 20;

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function timeline(side, length) {
  const stretch = (kind, [from, to]) => {
    const node = element(`div.${kind}`);
    Object.assign(node.style, { left: `${(100 * from) / length}%`, width: `${(100 * (to - from)) / length}%` });
    return node;
  };
  return element("div.timeline", {}, stretch("plays", side.plays), ...side.found.map((span) => stretch("found", span)));
}

async function still(frame, seek) {
  if (!frame) return element("div.still.absent", {}, "not playing");
  const mark = element("span.mark", {}, frame.found ? " ✓ matches" : " no match");
  const node = element("div.still", { onclick: () => seek(frame.at) }, await picture(frame), element("span", {}, frame.time, mark));
  node.classList.toggle("calib-found", frame.found);
  return node;
}

function player(view, { files, sides, rate, strips }, screens) {
  const length = Math.max(...sides.map((side) => side.plays[1]));
  const ticks = Math.max(Math.ceil(length * rate), 1);
  // It loops over the stretch where both play, unless it is moved past that.
  const first = Math.min(Math.ceil(rate * Math.max(...sides.map((side) => side.plays[0]))), ticks - 1);
  const last = Math.max(Math.ceil(rate * Math.min(...sides.map((side) => side.plays[1]))) - 1, first);
  let [wanted, shown, drawing, playing, visible, stopped] = [first, null, false, true, true, false];

  const second = remembering(SECONDS_REMEMBERED, (n) =>
    Promise.all(sides.map((side, k) => side.src && view.load("second", ...files, k, n))),
  );
  const following = (tick) => (tick === last || tick >= ticks - 1 ? first : tick + 1);
  const seek = (seconds) => (wanted = Math.min(Math.max(Math.round(seconds * rate), 0), ticks - 1));

  async function draw(tick) {
    const n = Math.floor(tick / rate);
    const frames = await second(n);
    if (playing) second(n === Math.floor(last / rate) || (n + 1) * rate >= ticks ? Math.floor(first / rate) : n + 1);
    const images = await Promise.all(frames.map((run) => run && picture({ src: run[tick % rate] })));
    if (stopped) return;
    for (const [k, { plays: [start, end], tempo }] of sides.entries()) {
      if (!images[k]) continue;
      const at = tick / rate;
      const speed = tempo === 1 ? "" : `, played ${+tempo.toFixed(1)}× as fast`;
      screens[k].replaceChildren(images[k]);
      screens[k].dataset.time = at < start ? "not begun" : at > end ? "ended" : clock(tempo * (at - start)) + speed;
      screens[k].classList.toggle("calib-idle", at < start || at > end);
    }
    if (tick === wanted) position.value = tick;
  }

  async function advance() {
    if (drawing || !visible || document.hidden) return;
    if (playing && wanted === shown) wanted = following(shown);
    if (wanted === shown) return;
    drawing = true;
    shown = wanted;
    await draw(shown).catch((error) => {
      if (stopped) return;
      if (playing) toggle();
      view.complain(error);
    });
    drawing = false;
  }

  function toggle() {
    playing = !playing;
    play.lastChild.textContent = playing ? "Pause" : "Play";
  }

  const play = button("Pause", toggle, "Space");
  const position = element("input", { type: "range", max: ticks - 1, value: first, ariaLabel: "Position" });
  position.oninput = () => (wanted = position.valueAsNumber);
  const rows = sides.map(() => element("div.strip", {}, ...Array.from({ length: 5 }, () => element("div.still"))));
  const track = element("div.track", {}, timeline(sides[0], length), position, timeline(sides[1], length));
  const node = element("div.player", {}, element("div.row", {}, play, track), element("div.columns", {}, ...rows));
  strips().then(async (both) => {
    for (const [k, row] of rows.entries()) row.replaceChildren(...(await Promise.all(both[k].map((frame) => still(frame, seek)))));
  }, (error) => stopped || view.complain(error));

  const timer = setInterval(advance, 1000 / rate);
  const watcher = new IntersectionObserver((entries) => (visible = entries.at(-1).isIntersecting));
  watcher.observe(screens[0].parentNode);
  return {
    node,
    keys: { " ": toggle, arrowleft: () => seek(wanted / rate - 2), arrowright: () => seek(wanted / rate + 2) },
    stop() {
      stopped = true;
      clearInterval(timer);
      watcher.disconnect();
    },
  };
}
