"""Tries another library's rule on a few of this library's matches."""
