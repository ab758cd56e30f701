"""The similarity matrix of a few files, and the gate that keeps it from getting worse."""
