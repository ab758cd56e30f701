"""The two-part rule for pictures: `th` proposes pairs, and their similarity confirms them."""
