"""Fitting verifiers to labelled scores or recordings."""
