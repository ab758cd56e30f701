// Plays two videos on one clock, from the frames that frame_streamer.py sends.
// A tick is one frame of that clock, and there are `rate` of them in a second.
import { cached } from "./cache.js";
import { button, element, picture, relabel } from "./elements.js";
import { clamp, clock } from "./numbers.js";

const SECONDS_REMEMBERED = 20;
const SKIP_SECONDS = 2;
const STRIP_LENGTH = 5;

// A bar that shows when one video plays, and where it was found in the other.
function timeline(side, seconds) {
  function stretch(kind, [from, to]) {
    const node = element(`div.${kind}`);
    node.style.left = `${(100 * from) / seconds}%`;
    node.style.width = `${(100 * (to - from)) / seconds}%`;
    return node;
  }
  const found = side.found.map((span) => stretch("found", span));
  return element("div.timeline", {}, stretch("plays", side.plays), ...found);
}

// One frame of a filmstrip. A click goes to its moment.
async function still(frame, seek) {
  if (!frame) return element("div.still.absent", {}, "not playing");
  const mark = element("span.mark", {}, frame.found ? " ✓ matches" : " no match");
  const caption = element("span", {}, frame.time, mark);
  const node = element(
    "div.still",
    { onclick: () => seek(frame.at) },
    await picture(frame),
    caption,
  );
  node.classList.toggle("calib-found", frame.found);
  return node;
}

// Where one video is, by its own time, at that second of the common clock.
function timeText({ plays: [start, end], tempo }, second) {
  if (second < start) return "not begun";
  if (second > end) return "ended";
  const speed = tempo === 1 ? "" : `, played ${Number(tempo.toFixed(1))}× as fast`;
  return clock(tempo * (second - start)) + speed;
}

// Plays a pair from `loadPair` in the two `screens`. It gives its controls, its keys and `stop`.
export function player(view, { files, sides, rate, loadStrips }, screens) {
  const starts = sides.map((side) => side.plays[0]);
  const ends = sides.map((side) => side.plays[1]);
  const seconds = Math.max(...ends);
  const finalTick = Math.max(Math.ceil(seconds * rate), 1) - 1;
  // It loops over the stretch where both play, unless it is moved past that.
  const loopStart = Math.min(Math.ceil(rate * Math.max(...starts)), finalTick);
  const loopEnd = Math.max(Math.ceil(rate * Math.min(...ends)) - 1, loopStart);
  let wantedTick = loopStart;
  let shownTick = null;
  let drawing = false;
  let playing = true;
  let visible = true;
  let stopped = false;

  const loadSecond = cached(SECONDS_REMEMBERED, (second) =>
    Promise.all(sides.map((side, n) => side.src && view.load("second", ...files, n, second))),
  );
  const secondOf = (tick) => Math.floor(tick / rate);
  const tickAfter = (tick) => (tick === loopEnd || tick >= finalTick ? loopStart : tick + 1);

  function secondAfter(second) {
    const loops = second === secondOf(loopEnd) || second >= secondOf(finalTick);
    return loops ? secondOf(loopStart) : second + 1;
  }

  function seek(second) {
    wantedTick = clamp(Math.round(second * rate), 0, finalTick);
  }

  async function draw(tick) {
    const runs = await loadSecond(secondOf(tick));
    if (playing) loadSecond(secondAfter(secondOf(tick)));
    const images = await Promise.all(runs.map((run) => run && picture({ src: run[tick % rate] })));
    if (stopped) return;
    const second = tick / rate;
    for (const [n, screen] of screens.entries()) {
      if (!images[n]) continue;
      screen.replaceChildren(images[n]);
      screen.dataset.time = timeText(sides[n], second);
      screen.classList.toggle("calib-idle", second < starts[n] || second > ends[n]);
    }
    if (tick === wantedTick) position.value = tick;
  }

  async function advance() {
    if (drawing || !visible || document.hidden) return;
    if (playing && wantedTick === shownTick) wantedTick = tickAfter(shownTick);
    if (wantedTick === shownTick) return;
    drawing = true;
    shownTick = wantedTick;
    await draw(shownTick).catch((error) => {
      if (stopped) return;
      if (playing) togglePlaying();
      view.showProblem(error);
    });
    drawing = false;
  }

  function togglePlaying() {
    playing = !playing;
    relabel(playButton, playing ? "Pause" : "Play");
  }

  async function fillStrips(frames) {
    for (const [n, strip] of strips.entries()) {
      const stills = await Promise.all(frames[n].map((frame) => still(frame, seek)));
      strip.replaceChildren(...stills);
    }
  }

  const playButton = button("Pause", togglePlaying, { key: "Space" });
  const position = element("input", {
    type: "range",
    max: finalTick,
    value: loopStart,
    ariaLabel: "Position",
  });
  position.oninput = () => {
    wantedTick = position.valueAsNumber;
  };
  const emptyStills = () => Array.from({ length: STRIP_LENGTH }, () => element("div.still"));
  const strips = sides.map(() => element("div.strip", {}, ...emptyStills()));
  const track = element(
    "div.track",
    {},
    timeline(sides[0], seconds),
    position,
    timeline(sides[1], seconds),
  );
  const node = element(
    "div.player",
    {},
    element("div.row", {}, playButton, track),
    element("div.columns", {}, ...strips),
  );
  loadStrips().then(fillStrips, (error) => {
    if (!stopped) view.showProblem(error);
  });

  const timer = setInterval(advance, 1000 / rate);
  const visibility = new IntersectionObserver((entries) => {
    visible = entries.at(-1).isIntersecting;
  });
  visibility.observe(screens[0].parentNode);
  return {
    node,
    keys: {
      " ": togglePlaying,
      arrowleft: () => seek(wantedTick / rate - SKIP_SECONDS),
      arrowright: () => seek(wantedTick / rate + SKIP_SECONDS),
    },
    stop() {
      stopped = true;
      clearInterval(timer);
      visibility.disconnect();
    },
  };
}
