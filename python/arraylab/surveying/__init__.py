"""Who is on the air, over any number of recordings. docs/surveying.md describes it."""
