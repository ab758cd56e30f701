"""Draws arrays onto Axes, in one style."""
