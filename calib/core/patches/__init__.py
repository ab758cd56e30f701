"""Patch hashes: small hashed parts of a picture, which survive crops, turns and frames."""
