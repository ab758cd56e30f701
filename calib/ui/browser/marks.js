// The labels that a person has given on one contact sheet. It knows nothing of the DOM.

// A pair is known by its place on the sheet. It is "same" until it is marked.
export class Marks {
  #pairs = [];
  #labels = {};

  // `kept` has the marks that Python holds for that sheet. Those given here may be newer, so they
  // outlast a second showing of the same sheet, as after a failed save.
  turnTo(pairs, kept = {}) {
    if (String(pairs) !== String(this.#pairs)) this.#labels = { ...kept };
    this.#pairs = pairs;
  }

  get pairs() {
    return this.#pairs;
  }

  labelAt(place) {
    return this.#labels[place] ?? "same";
  }

  set(place, label) {
    if (!this.#pairs[place]) return;
    if (label === "same") delete this.#labels[place];
    else this.#labels[place] = label;
  }

  // What a key does: a second press takes its mark back.
  toggle(place, label) {
    this.set(place, this.labelAt(place) === label ? "same" : label);
  }

  // What a click does: it takes any mark back.
  flip(place) {
    this.set(place, this.labelAt(place) === "same" ? "different" : "same");
  }

  // The label of each marked pair by its place, as labeller.py takes them.
  get marked() {
    return { ...this.#labels };
  }
}
