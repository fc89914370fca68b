"""The radio autoencoder: its data, its codes, and how they are scored."""
