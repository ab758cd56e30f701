"""Compares what two matching files hold, to tell a spare copy from a version."""
