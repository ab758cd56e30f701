"""Bits to distances. Sees arrays, never files, SQL or a screen."""
