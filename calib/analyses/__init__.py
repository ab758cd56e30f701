"""The questions that calib answers. Each has its own task, result and advice."""
