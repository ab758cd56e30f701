"""The similarity of two videos, and the index that finds the alike ones."""
