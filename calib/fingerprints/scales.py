"""What a distance between two fingerprints counts. Every distance is a whole number."""

from dataclasses import dataclass

CUSTOMARY_TH = 10

# Finer near zero, where a small step matters.
_LADDER = (
    1,
    2,
    3,
    5,
    7,
    10,
    15,
    20,
    30,
    40,
    50,
    60,
    80,
    100,
    125,
    150,
    175,
    200,
    250,
    300,
    400,
    500,
)


@dataclass(frozen=True)
class Scale:
    """Distances run from 0 to `most`: differing bits, or else thousandths of a `quantity`."""

    most: int
    quantity: str | None = None
    reach: int = _LADDER[-1]  # of a quantity: beyond this, pairs have nothing in common

    @property
    def unit(self) -> str:
        return f"{self.quantity} × 1000" if self.quantity else "bits"

    @property
    def loosest(self) -> int:
        """The highest threshold."""
        return self.reach if self.quantity else self.most

    @property
    def customary(self) -> int:
        """The th that people copy for 64 bits, in proportion for a longer hash."""
        return 50 if self.quantity else min(CUSTOMARY_TH * self.step // 2, self.most)

    @property
    def step(self) -> int:
        """Two bits in every 64, since a median hash has only even distances."""
        return 10 if self.quantity else 2 * max(round(self.most / 64), 1)

    @property
    def radii(self) -> tuple[int, int]:
        """How far out pairs are always sampled, and how far while they are few."""
        if self.quantity:
            return 100, self.loosest
        return round(self.most / 4), round(3 * self.most / 8)

    def ths(self, radius: int) -> tuple[int, ...]:
        """The thresholds that a sweep tries."""
        if self.quantity:
            return tuple(th for th in _LADDER if th <= radius)
        return tuple(range(radius + 1))

    def span(self, distance: int) -> str:
        """Reads on from "within" or "at"."""
        if self.quantity:
            return f"a {self.quantity} of {distance / 1000:g}"
        return f"{distance} bits"

    def apart(self, distance: float) -> str:
        if not self.quantity:
            return f"{distance:g} bit{'s' * (distance != 1)} apart"
        if self == MISMATCH and distance == self.most:
            return "they do not align"
        return f"{self.quantity} {distance / 1000:.3f}"

    @property
    def meaning(self) -> str:
        if self.quantity:
            return f"Pictures match when their {self.quantity} is at most th / 1000."
        return "Pictures match when their hashes differ in at most th bits."


COSINE = Scale(1000, "cosine distance")
# One less the correlation of two pictures' pixels, once they are aligned.
MISMATCH = Scale(1000, "pixel mismatch", reach=200)
