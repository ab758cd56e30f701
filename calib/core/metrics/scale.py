"""What a distance between two fingerprints counts. Every distance is a whole number."""

from dataclasses import dataclass

# What people copy: a strict, a usual and a loose threshold.
_CUSTOMARY_OF_64_BITS = 6, 10, 14
_CUSTOMARY_THOUSANDTHS = 10, 50, 100

# The thresholds to try, in thousandths. They are finer near zero, where a small step matters.
_LADDER = (1, 2, 3, 5, 7, 10, 15, *range(20, 61, 10), 80, *range(100, 201, 25), 250, 300, 400, 500)


@dataclass(frozen=True)
class Scale:
    """Distances run from 0 to `most`: differing bits, or else thousandths of a `quantity`."""

    most: int
    quantity: str | None = None

    @property
    def unit(self) -> str:
        return f"{self.quantity} × 1000" if self.quantity else "bits"

    @property
    def loosest(self) -> int:
        """The highest threshold."""
        return _LADDER[-1] if self.quantity else self.most

    @property
    def customary_ths(self) -> tuple[int, ...]:
        """The three thresholds that people copy for 64 bits, in proportion for another length."""
        if self.quantity:
            return _CUSTOMARY_THOUSANDTHS
        lengths = min(self.most / 64, 1) * self.step / 2
        return tuple(2 * round(th / 2 * lengths) for th in _CUSTOMARY_OF_64_BITS)

    @property
    def customary(self) -> int:
        """The middle one of the customary thresholds."""
        return self.customary_ths[1]

    @property
    def step(self) -> int:
        """The width of a band: two bits in every 64, as a median hash has only even distances."""
        return 10 if self.quantity else 2 * max(round(self.most / 64), 1)

    @property
    def radii(self) -> tuple[int, int]:
        """How far out pairs are always sampled, and how far while they are few."""
        if self.quantity:
            return 100, self.loosest
        return round(self.most / 4), round(3 * self.most / 8)

    def is_cramped(self, radius: int) -> bool:
        """Whether a search out to `radius` stops a whole step short of the usual one."""
        return radius + self.step <= self.radii[0]

    def counts_as(self, other: "Scale") -> bool:
        """Whether one `th` is about as strict in both, as it is for 63 bits and 64."""
        return (self.quantity, self.customary_ths) == (other.quantity, other.customary_ths)

    def ths(self, radius: int) -> tuple[int, ...]:
        """The thresholds that a sweep tries."""
        if self.quantity:
            return tuple(th for th in _LADDER if th <= radius)
        return tuple(range(radius + 1))

    def span(self, distance: int) -> str:
        """Word a distance, to follow "within" or "at"."""
        if self.quantity:
            return f"a {self.quantity} of {distance / 1000:g}"
        return f"{distance} bits"

    def apart(self, distance: float) -> str:
        """Say how far apart a pair lies."""
        if not self.quantity:
            return f"{distance:g} bit{'' if distance == 1 else 's'} apart"
        return f"{self.quantity} {distance / 1000:.3f}"


COSINE = Scale(1000, "cosine distance")
