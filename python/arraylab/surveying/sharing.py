"""Shares pieces among this machine's cores, or a Dask cluster's workers."""

from collections.abc import Generator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial
from importlib.util import find_spec
from threading import Event

from arraylab._core import default_threads, usable_cpus
from arraylab.detection.detector import Detector
from arraylab.errors import InputError
from arraylab.surveying.pieces import Piece, Scanned, Settings, scan_piece

Results = Generator[tuple[int, Scanned | BaseException], None, None]  # as they finish

CONNECT_SECONDS = 10


def on_cores(pieces: Mapping[int, Piece], settings: Settings, detector: Detector) -> Results:
    """Cores that get no piece of their own help with the others'."""
    work = sum(piece.end - piece.start for piece in pieces.values())
    longest = max((piece.end - piece.start for piece in pieces.values()), default=1)
    workers, stop = max(min(default_threads(), round(work / longest)), 1), Event()
    threads = min(usable_cpus() // workers, default_threads())
    with ThreadPoolExecutor(workers) as pool:
        try:
            futures = {
                pool.submit(scan_piece, piece, settings, detector, threads, stop.is_set): number
                for number, piece in pieces.items()
            }
            for future in as_completed(futures):
                yield futures[future], future.exception() or future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def on_cluster(pieces: Mapping[int, Piece], settings: Settings, address: str) -> Results:
    """Dask gives a lost worker's pieces to another."""
    if not find_spec("distributed"):
        raise InputError('`scheduler` needs Dask; in the source folder, pip install ".[dask]"')
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there: {error}") from error
    with client:
        # Dask would look inside a tuple for work of its own, but not inside a function.
        futures = {
            client.submit(partial(scan_piece, piece, settings), pure=False): number
            for number, piece in pieces.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            outcome: Scanned | BaseException
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = InputError("every worker that scanned it died")
            except CancelledError as error:
                raise InputError(
                    f"{address}: the scheduler was lost; run this again to resume"
                ) from error
            except (InputError, OSError, ImportError) as error:
                outcome = InputError(error)
            yield futures.pop(future), outcome
