from arraylab.arrays import Complexes, Floats

def measure_signatures(
    covariance: Floats, bands: Floats, slices: float, frequency: float, rate: float
) -> Complexes:
    """One frame's packed covariance and its bands' (lower, upper) positions -> a row a band.

    A row is [w, w * frequency, w * impurity, 1, *(w * outer(v, conj(v))).flat], where v is the
    unit signature and w the inverse of its variance. So one signal's rows add up over frames.
    """

def resolve_signatures(sums: Complexes) -> tuple[Complexes, Floats, Floats, Floats]:
    """Each signal's summed rows -> the parts of a Signatures."""
