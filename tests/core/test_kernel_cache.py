"""A power cut can leave a file of numba's cache empty or short."""

import importlib.util

import pytest

KERNEL = """
from calib.core.kernels import kernel

@kernel(lambda number: 1)
def double(number):
    return 2 * number
"""


def fresh_kernel(source):
    """Load the kernel as a new process would, with nothing compiled in memory."""
    spec = importlib.util.spec_from_file_location(__name__, source)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.double.machine_code


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: bytes(len(data))],
    ids=["emptied", "cut", "zeroed"],
)
def test_a_damaged_file_is_written_again(work, monkeypatch, ending, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(work / "cache"))
    source = work / "kernel.py"
    source.write_text(KERNEL)
    assert fresh_kernel(source)(4) == 8
    (file,) = work.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))

    assert fresh_kernel(source)(5) == 10
    healed = fresh_kernel(source)
    assert healed(6) == 12
    assert healed.stats.cache_hits.total() == 1
