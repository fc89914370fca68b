"""What speed.py times, a file a feature."""
