"""Widgets and pages. They are given results and callbacks, never the Library."""
