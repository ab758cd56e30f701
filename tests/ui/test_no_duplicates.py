"""A folder of unrelated pictures gets a plain answer, though some of their hashes lie close."""

import calib
from tests.making import scene


def test_a_person_labels_unrelated_pictures_to_the_end(work):
    for n in range(20):
        scene(n).save(f"{n}.jpg")
    lib = calib.scan(work)
    labeller = lib.label()
    state = labeller.state()
    assert state["pair"]
    while state["pair"]:
        state = labeller.act(state["turn"], "different")
    tuning = lib.tune()
    assert state["settled"] and state["message"].startswith(tuning.headline)
    assert tuning.th is None and tuning.best_plain is None
