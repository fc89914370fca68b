"""Recordings, simulation, networks, training and scoring. Imports no GNU Radio."""
