"""Labelled array scenes made of real waveforms, seen through imperfect receivers."""
