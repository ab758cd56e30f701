"""Pixels and sound to fingerprints."""
