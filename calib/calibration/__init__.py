"""The questions that calib answers about a library, each with its task and its result."""
