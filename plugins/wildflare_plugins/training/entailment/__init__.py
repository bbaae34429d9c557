"""Tunes an NLI cross-encoder on claims, for `hallucination` with `model:`."""
