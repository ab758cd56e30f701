"""Distances and labels to a decision. Sees arrays, never files, SQL or a screen."""
