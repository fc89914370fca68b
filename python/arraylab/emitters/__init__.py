"""Which transmissions share a transmitter, and what each transmitter does."""
