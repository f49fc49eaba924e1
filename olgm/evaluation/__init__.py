"""Comparing rejection methods on the same scores and splits."""
