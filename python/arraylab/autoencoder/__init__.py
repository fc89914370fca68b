"""The radio autoencoder: its data, networks, training, shipped models and scores."""
