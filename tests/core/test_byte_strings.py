"""A column of byte strings behaves as the list of them does."""

import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from calib.core.byte_strings import ByteStrings


def strings(*lengths):
    """Strings that share their starts, or end in zeros, far more often than by chance."""
    pieces = st.sampled_from([b"", b"\0", b"\0\1", b"a", b"abcdefgh", b"abcdefghi"])
    return st.builds(lambda piece, n: piece.ljust(n, b"\0")[:n], pieces, st.sampled_from(lengths))


LISTS = st.one_of(
    st.lists(strings(*lengths) | st.none(), max_size=8)
    for lengths in ([2], [12], [200], [0], [0, 2, 12])
)


@given(LISTS)
def test_it_gives_back_its_strings(values):
    column = ByteStrings.of(values)
    assert list(column) == [column[place] for place in range(len(column))] == values
    assert list(column[::2]) == values[::2]
    assert list(ByteStrings.from_arrays(*column[::-1].to_arrays())) == values[::-1]
    assert column.lengths.tolist() == [-1 if value is None else len(value) for value in values]


@given(LISTS, strings(0, 2, 12))
def test_it_finds_its_strings(values, other):
    column = ByteStrings.of(values)
    present = [value for value in values if value is not None]
    last_places = {value: place for place, value in enumerate(values) if value is not None}
    assert column.places_of([*present, other]) == last_places
    assert list(pickle.loads(pickle.dumps(column))) == values
    assert (other in column, None in column) == (other in values, None in values)
    places = [[n for n, held in enumerate(values) if held == value] for value in set(present)]
    assert sorted(column.repeated()) == sorted(same for same in places if len(same) > 1)


@given(LISTS, LISTS)
def test_it_takes_in_others_of_any_length(values, others):
    middle = len(values) // 2
    joined = ByteStrings.of(values).inserted(np.full(len(others), middle), ByteStrings.of(others))
    assert list(joined) == values[:middle] + others + values[middle:]
    assert list(ByteStrings.from_arrays(*joined.to_arrays())) == list(joined)


def test_gaps_do_not_keep_strings_from_being_packed():
    assert ByteStrings.of([None, b"ab", None, b"c\0"]).width == 2
