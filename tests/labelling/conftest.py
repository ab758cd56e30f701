import pytest


@pytest.fixture
def long_fit(monkeypatch):
    """A fit takes four rounds, though the album's copies are so clear that one would do."""
    monkeypatch.setattr("calib.stats.fitting._CLEAR", 2)
    monkeypatch.setattr("calib.stats.fitting._LEAST_INFORMATION", 0)
    monkeypatch.setattr("calib.calibration.tuning.fitting._MOST_QUESTIONS", 32)
