import pytest


@pytest.mark.parametrize("words", ["", "scan", "label", "labels", "labels slips"])
def test_a_flag_is_shown_without_a_value(cli, words):
    shown = cli(*words.split(), "--help").out
    assert "--help" in shown
    assert "bool" not in shown.lower()


def test_an_option_is_still_shown_with_its_value(cli):
    assert "GLOB" in cli("scan", "--help").out
