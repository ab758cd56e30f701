// The state machine that turns a key into a label. It knows nothing of the DOM.
//
// A label must be about what the person has seen. So a key counts only once its question has been
// on the screen for a moment, and while no earlier answer is on its way to Python.

export const ANSWERS = [
  { key: "s", label: "same", text: "Same" },
  { key: "d", label: "different", text: "Different" },
  { key: "m", label: "similar", text: "Similar shot" },
  { key: "u", label: "unsure", text: "Unsure" },
];
// Nobody judges a pair in less, so a key that comes sooner was meant for the one before.
export const DWELL_MS = 300;
export const DWELL_AFTER_SURPRISE_MS = 1000;
// A question that takes this long to load gives way to a note, and later to a word of what to do.
export const PATIENCE_MS = 200;
export const STALLED_MS = 5000;

const ACTIONS_BY_KEY = {
  ...Object.fromEntries(ANSWERS.map(({ key, label }) => [key, label])),
  k: "more",
  z: "undo",
  backspace: "undo",
  o: "switch",
  l: "leave",
};
export const KEYS = [...Object.keys(ACTIONS_BY_KEY), "enter"];

// It works through a `host`, which has these:
//
//   send(turn, action)    Has Python act. Gives the next state, or undefined if there is none.
//   fetchState()          Gives Python's present state.
//   loadQuestion(state)   Gives the pair or the sheet, which says whether it is `showable`.
//   draw(question, note)  Puts a question on the screen, or without one, the note.
//   describe()            Brings the texts and the buttons up to date.
//   markReady(turn)       Says that the turn has loaded and its keys count, or with null, not.
//   onDrawn(state)        Says that the state's question has loaded, or has failed to.
//   sheetWasSeen()        Says whether every pair of the sheet has been on the screen.
//   showMissed(missed)    Shows the decoys that were just missed. Fulfils once they are dismissed.
//   goOnward()            Optional. What the end of labelling offers to do.
export class Answering {
  // What `Labeller.state` in labeller.py last gave.
  state = null;
  #host;
  #screen = "loading"; // or "slow", "shown", or "blocked" if the question cannot be shown
  #ready = false;
  #sending = false;
  #drawnTurn = null;
  #showings = 0;

  constructor(host) {
    this.#host = host;
  }

  get isAsking() {
    return Boolean(this.state.pair || this.state.sheet);
  }

  get isSlow() {
    return this.isAsking && this.#screen === "slow";
  }

  get isBlocked() {
    return this.isAsking && this.#screen === "blocked";
  }

  // Whether the action makes sense for what is on the screen. A label is an action too.
  offers(action) {
    const { state } = this;
    if (!state) return false;
    switch (action) {
      case "undo":
        return Boolean(state.undo);
      case "more":
        return !this.isAsking && Boolean(state.canContinue);
      case "onward":
        return Boolean(this.#host.goOnward) && !this.isAsking && !state.paused;
      case "switch":
        return this.isAsking && state.sheets !== null;
      case "leave": // a slow sheet does not say which of its files holds it up
        return this.isBlocked || (this.isSlow && !state.sheet);
      case "confirm":
        return Boolean(state.sheet) && this.#screen === "shown";
      default:
        return Boolean(state.pair) && this.#screen === "shown";
    }
  }

  // Takes one of `KEYS`.
  press(key) {
    if (key === "enter") return this.act(this.state?.sheet ? "confirm" : "onward");
    return this.act(ACTIONS_BY_KEY[key]);
  }

  async act(action) {
    if (!this.#ready || this.#sending || !this.offers(action)) return;
    if (action === "onward") return this.#host.goOnward();
    if (action === "confirm" && !this.#host.sheetWasSeen()) return;
    this.#sending = true;
    const next = await this.#host.send(this.state.turn, action);
    if (next?.missed) await this.#host.showMissed(next.missed);
    this.#sending = false;
    const isSurprise = next?.sheet || this.state.sheet || next?.earlier || next?.again;
    this.receive(next, isSurprise ? DWELL_AFTER_SURPRISE_MS : DWELL_MS);
  }

  // Takes a state from Python. If its turn is new, keys count `dwellMs` after it is shown.
  receive(next, dwellMs = DWELL_MS) {
    if (!next || next.turn < this.state?.turn) return;
    const isSameTurn = next.turn === this.state?.turn;
    this.state = next;
    if (isSameTurn) this.#host.describe();
    else this.#show(dwellMs);
  }

  // Follows the store, and shows a question whose files have come back.
  async catchUp() {
    if (this.#sending) return;
    const next = await this.#host.fetchState();
    if (this.#sending) return;
    this.receive(next, DWELL_AFTER_SURPRISE_MS);
    if (!this.isBlocked || this.#drawnTurn !== next.turn) return;
    const question = await this.#host.loadQuestion(next);
    if (question.showable && this.state.turn === next.turn) this.#show(DWELL_AFTER_SURPRISE_MS);
  }

  async #show(dwellMs) {
    const { state } = this;
    const showing = ++this.#showings;
    const isLatest = () => showing === this.#showings;
    const after = (ms, action) =>
      setTimeout(() => {
        if (isLatest()) action();
      }, ms);

    let dwellTimer;
    const put = (screen, question, note) => {
      this.#screen = screen;
      this.#ignoreKeys();
      this.#host.draw(question, note);
      this.#host.describe();
      clearTimeout(dwellTimer);
      dwellTimer = after(dwellMs, () => {
        this.#ready = true;
        if (screen === "shown" || screen === "blocked") this.#host.markReady(state.turn);
      });
    };

    this.#ignoreKeys();
    const waits = [
      after(PATIENCE_MS, () => put("loading", null, "Loading…")),
      after(STALLED_MS, () => put("slow", null, "Still loading…")),
    ];
    const { question, problem } = await this.#tryLoading(state);
    waits.forEach((timer) => clearTimeout(timer));
    if (!isLatest()) return;
    put(question?.showable ? "shown" : "blocked", question, problem);
    this.#drawnTurn = state.turn;
    this.#host.onDrawn(state);
  }

  async #tryLoading(state) {
    try {
      return { question: this.isAsking ? await this.#host.loadQuestion(state) : null };
    } catch (error) {
      return { question: null, problem: error.message };
    }
  }

  #ignoreKeys() {
    this.#ready = false;
    this.#host.markReady(null);
  }
}
