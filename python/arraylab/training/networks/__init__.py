"""Torch networks. Running an exported model needs none of this."""
