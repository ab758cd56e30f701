"""A listing prints as its DataFrame would."""

import numpy as np

from calib.app.cli.output import aligned
from calib.core.listing import Listing, rows_of_frame


def test_joined_listings_have_the_rows_and_types_of_their_frame():
    names = np.array(["a.jpg", "caf\udce9.jpg"], object)
    pictures = Listing(
        {"a": names, "distance": np.array([3.0, 0]), "exact": np.array([0, 1], bool)}
    )
    videos = Listing.of_rows([("c.mp4", 0.5, False)], "a", "similarity", "exact")
    both = Listing.joined([pictures, videos])
    expected = [("a.jpg", 3, False, None), (names[1], 0, True, None), ("c.mp4", None, False, 0.5)]
    assert repr(both.rows()) == repr(rows_of_frame(both.to_frame())) == repr(expected)
    assert list(map(str, both.to_frame().dtypes)) == ["object", "Int64", "bool", "float64"]
    assert both.where(slice(0)).to_frame().dtypes.equals(both.to_frame().dtypes)


def test_columns_line_up_whatever_places_a_character_takes():
    rows = [["猫.jpg", "1"], ["e\u0301.jpg", "22"]]
    assert aligned(rows, "left") == ["猫.jpg  1", "e\u0301.jpg   22"]
    assert aligned(rows) == ["猫.jpg   1", " e\u0301.jpg  22"]
