"""Pulls signals out of an array: beamformed, tuned and resampled."""
