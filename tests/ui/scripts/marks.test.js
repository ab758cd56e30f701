// The keys and clicks on a sheet give each pair its label.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Marks } from "../../../calib/ui/browser/marks.js";

const sheetOf = (...firstFiles) => firstFiles.map((file) => [file, file + 1]);

function freshMarks() {
  const marks = new Marks();
  marks.turnTo(sheetOf(0, 2, 4));
  return marks;
}

test("a key marks a pair, another key replaces the mark, and the same key takes it back", () => {
  const marks = freshMarks();
  marks.toggle(1, "different");
  assert.deepEqual(marks.marked, { 1: "different" });
  marks.toggle(1, "unsure");
  assert.deepEqual(marks.marked, { 1: "unsure" });
  marks.toggle(1, "unsure");
  marks.toggle(2, "same");
  assert.deepEqual(marks.marked, {});
});

test("a click marks a pair as different, and takes any mark back", () => {
  const marks = freshMarks();
  marks.set(0, "similar");
  marks.flip(0);
  marks.flip(2);
  assert.deepEqual(marks.marked, { 2: "different" });
});

test("a place that has no pair takes no mark", () => {
  const marks = freshMarks();
  marks.toggle(3, "different");
  assert.deepEqual(marks.marked, {});
});

test("a sheet opens with the marks that Python kept, unless it is on the screen already", () => {
  const marks = new Marks();
  marks.turnTo(sheetOf(0, 2), { 1: "unsure" });
  marks.flip(0);
  marks.turnTo(sheetOf(0, 2), {});
  assert.deepEqual(marks.marked, { 0: "different", 1: "unsure" });
});

test("marks outlast a second showing of their sheet, and never reach another", () => {
  const marks = freshMarks();
  marks.flip(1);
  marks.turnTo(sheetOf(0, 2, 4));
  assert.deepEqual(marks.marked, { 1: "different" });
  marks.turnTo(sheetOf(0, 2, 6));
  assert.deepEqual(marks.marked, {});
});
