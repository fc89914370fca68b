"""The radios that `radio_source` can drive. Each imports its driver only when opened."""
