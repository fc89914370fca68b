"""Direction finding: from a band's covariance to its bearing, by geometry or calibration."""
