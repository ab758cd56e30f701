// A key becomes a label only for a question that the person has had time to see.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
  Answering,
  DWELL_AFTER_SURPRISE_MS,
  DWELL_MS,
  PATIENCE_MS,
  STALLED_MS,
} from "../../../calib/ui/browser/answering.js";

const SHOWABLE = { showable: true };
const ending = (turn, more) => ({ turn, pair: null, sheet: null, sheets: null, ...more });
const single = (turn, more) => ending(turn, { pair: [2 * turn, 2 * turn + 1], ...more });
const sheet = (turn) =>
  ending(turn, {
    sheet: [
      [0, 1],
      [2, 3],
    ],
    sheets: true,
  });

// Waits until the promises that can settle have. The timers that the tests mock include this one.
const { setImmediate } = globalThis;
const settled = () => new Promise(setImmediate);

// A promise that the test fulfils when it chooses to.
function pending() {
  let resolve;
  const promise = new Promise((fulfil) => {
    resolve = fulfil;
  });
  return { promise, resolve };
}

// A machine that has been given its `first` state. By default Python answers each action with
// the next single pair. `sent` has what reached Python, and `notes` what stood in for a question.
async function started(t, first, overrides = {}) {
  t.mock.timers.enable();
  const sent = [];
  const notes = [];
  const host = {
    reply: (turn) => single(turn + 1),
    async send(turn, action) {
      sent.push([turn, action]);
      return host.reply(turn);
    },
    fetchState: async () => machine.state,
    loadQuestion: async () => SHOWABLE,
    draw: (_question, note) => note && notes.push(note),
    describe() {},
    markReady() {},
    onDrawn() {},
    sheetWasSeen: () => true,
    ...overrides,
  };
  const machine = new Answering(host);
  machine.receive(first);
  await settled();
  async function wait(ms) {
    t.mock.timers.tick(ms);
    await settled();
  }
  async function press(key) {
    machine.press(key);
    await settled();
  }
  return { machine, host, sent, notes, wait, press };
}

test("each key gives its label, for the turn on the screen", async (t) => {
  const { sent, wait, press } = await started(t, single(0));
  for (const key of "sdmu") {
    await wait(DWELL_MS);
    await press(key);
  }
  assert.deepEqual(sent, [
    [0, "same"],
    [1, "different"],
    [2, "similar"],
    [3, "unsure"],
  ]);
});

test("a key does nothing before there is a state", async (t) => {
  const { sent, wait, press } = await started(t, undefined);
  await wait(STALLED_MS);
  for (const key of ["s", "z", "enter"]) await press(key);
  assert.deepEqual(sent, []);
});

test("a key that comes too soon is dropped, and not kept for later", async (t) => {
  const { sent, wait, press } = await started(t, single(0));
  await wait(DWELL_MS - 1);
  await press("d");
  await wait(1);
  assert.deepEqual(sent, []);
  await press("s");
  await press("s");
  assert.deepEqual(sent, [[0, "same"]]);
});

test("a key is dropped while an answer is on its way", async (t) => {
  const reply = pending();
  const { sent, wait, press } = await started(t, single(0), { reply: () => reply.promise });
  await wait(DWELL_MS);
  await press("s");
  await wait(STALLED_MS);
  await press("d");
  assert.deepEqual(sent, [[0, "same"]]);
});

test("after an answer that failed, the same question takes another", async (t) => {
  const { sent, wait, press } = await started(t, single(0), { reply: () => undefined });
  await wait(DWELL_MS);
  await press("s");
  await press("d");
  assert.deepEqual(sent, [
    [0, "same"],
    [0, "different"],
  ]);
});

test("the wait begins when the pair appears, and until then only Undo works", async (t) => {
  const loading = pending();
  const overrides = { loadQuestion: () => loading.promise, reply: () => undefined };
  const { sent, notes, wait, press } = await started(t, single(0, { undo: {} }), overrides);
  await wait(PATIENCE_MS);
  await wait(DWELL_MS);
  for (const key of "slz") await press(key);
  assert.deepEqual(notes, ["Loading…"]);
  assert.deepEqual(sent, [[0, "undo"]]);

  loading.resolve(SHOWABLE);
  await settled();
  await press("d");
  await wait(DWELL_MS);
  await press("s");
  assert.deepEqual(sent.slice(1), [[0, "same"]]);
});

const UNSHOWN = {
  "cannot be shown": async () => ({ showable: false }),
  "fails to load": () => Promise.reject(new Error("gone")),
  "never loads": () => pending().promise,
};
for (const [how, loadQuestion] of Object.entries(UNSHOWN)) {
  test(`a pair that ${how} takes no label, and can be left out`, async (t) => {
    const { sent, wait, press } = await started(t, single(0), { loadQuestion });
    await wait(STALLED_MS);
    await wait(DWELL_MS);
    for (const key of "sdmul") await press(key);
    assert.deepEqual(sent, [[0, "leave"]]);
  });
}

test("a slow sheet is not taken for one with a missing file", async (t) => {
  const loadQuestion = () => pending().promise;
  const { machine, sent, wait, press } = await started(t, sheet(0), { loadQuestion });
  await wait(STALLED_MS);
  await wait(DWELL_MS);
  assert.deepEqual([machine.isSlow, machine.isBlocked], [true, false]);
  for (const key of ["enter", "l", "o"]) await press(key);
  assert.deepEqual(sent, [[0, "switch"]]);
});

test("the next question waits until the missed decoys are dismissed", async (t) => {
  const dismissal = pending();
  const { machine, sent, wait, press } = await started(t, sheet(0), {
    reply: () => ({ ...sheet(1), missed: {} }),
    showMissed: () => dismissal.promise,
  });
  await wait(DWELL_MS);
  await press("enter");
  await wait(STALLED_MS);
  assert.equal(machine.state.turn, 0);
  dismissal.resolve();
  await settled();
  await press("enter");
  assert.deepEqual([machine.state.turn, sent], [1, [[0, "confirm"]]]);
});

test("a pair whose file has come back takes a label again", async (t) => {
  const loadQuestion = async () => ({ showable: false });
  const { machine, host, sent, wait, press } = await started(t, single(0), { loadQuestion });
  host.loadQuestion = async () => SHOWABLE;
  await machine.catchUp();
  await settled();
  await wait(DWELL_AFTER_SURPRISE_MS);
  for (const key of "ls") await press(key);
  assert.deepEqual(sent, [[0, "same"]]);
});

test("a question that changed elsewhere gets the longer wait", async (t) => {
  const { machine, sent, wait, press } = await started(t, single(0), {
    fetchState: async () => single(1),
  });
  await wait(DWELL_MS);
  await machine.catchUp();
  await settled();
  await wait(DWELL_AFTER_SURPRISE_MS - 1);
  await press("d");
  await wait(1);
  await press("s");
  assert.deepEqual(sent, [[1, "same"]]);
});

test("a second look gets the longer wait", async (t) => {
  const reply = (turn) => single(turn + 1, { earlier: { label: "different" } });
  const { sent, wait, press } = await started(t, single(0), { reply });
  await wait(DWELL_MS);
  await press("s");
  await wait(DWELL_AFTER_SURPRISE_MS - 1);
  await press("d");
  await wait(1);
  await press("u");
  assert.deepEqual(sent, [
    [0, "same"],
    [1, "unsure"],
  ]);
});

test("a state that is late, or of the same turn, leaves the question as it is", async (t) => {
  const { machine, sent, wait, press } = await started(t, single(5));
  await wait(DWELL_MS);
  machine.receive(single(5));
  machine.receive(single(4));
  await press("s");
  assert.deepEqual(sent, [[5, "same"]]);
});

test("a slow pair does not replace the one that overtook it", async (t) => {
  const slow = pending();
  const drawn = [];
  const { machine } = await started(t, single(0), {
    loadQuestion: async ({ turn }) => (turn === 0 ? slow.promise : { showable: true, turn }),
    draw: (question) => drawn.push(question.turn),
  });
  machine.receive(single(1));
  await settled();
  slow.resolve({ showable: true, turn: 0 });
  await settled();
  assert.deepEqual(drawn, [1]);
});

test("only Enter answers a sheet, and only once all of it was seen", async (t) => {
  const { host, sent, wait, press } = await started(t, sheet(0), { sheetWasSeen: () => false });
  await wait(DWELL_MS);
  for (const key of ["s", "d", "enter"]) await press(key);
  assert.deepEqual(sent, []);
  host.sheetWasSeen = () => true;
  await press("enter");
  await wait(DWELL_AFTER_SURPRISE_MS - 1);
  await press("s");
  assert.deepEqual(sent, [[0, "confirm"]]);
});

test("Enter goes onward at the end, and not while asking or paused", async (t) => {
  const goOnward = t.mock.fn();
  const { machine, sent, wait, press } = await started(t, undefined, { goOnward });
  const calls = [];
  for (const state of [single(0), ending(1, { paused: true }), ending(2)]) {
    machine.receive(state);
    await settled();
    await wait(DWELL_MS);
    await press("enter");
    calls.push(goOnward.mock.callCount());
  }
  assert.deepEqual(calls, [0, 0, 1]);
  assert.deepEqual(sent, []);
});

test("at the end no key gives a label, and K asks for more", async (t) => {
  const { sent, wait, press } = await started(t, ending(0, { canContinue: true }));
  await wait(DWELL_MS);
  for (const key of "sdolzk") await press(key);
  assert.deepEqual(sent, [[0, "more"]]);
});
