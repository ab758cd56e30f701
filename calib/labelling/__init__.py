"""Joins the labelling tasks to a library: its stored samples, and its files that can be shown."""
