"""Embeddings of frames and of signals."""
