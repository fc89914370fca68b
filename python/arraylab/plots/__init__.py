"""Pictures of recordings, signals and embeddings."""
