"""Fingerprints to pairs. It sees arrays, and never files, SQL or a screen."""
