"""A file to a fingerprint, and two fingerprints to a verdict: all that production code needs."""
