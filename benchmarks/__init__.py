"""Simulations and timings. Run each as `python -m benchmarks.NAME` from the checkout."""
