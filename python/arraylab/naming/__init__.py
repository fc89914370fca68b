"""Says what kind each signal is. docs/naming.md describes it."""
