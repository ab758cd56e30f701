"""Figures and names to words, and results to HTML."""
