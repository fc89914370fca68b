from arraylab.arrays import Floats

def merge_proposals(
    proposals: Floats, fft_size: int, threshold: float, share: float = 1
) -> list[Floats]:
    """[frames, proposals, 3] -> for each frame, rows of (lower, upper, confidence).

    Edges are positions on the shifted spectrum, where bin k spans k to k + 1. The receiver's
    line at DC is left out. Bands down to `share` of the threshold are kept if they stand alone.
    """
