"""An emitter, as every interface gives it."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from arraylab.arrays import Floats, Integers
from arraylab.bearings.manifold import wrapped
from arraylab.emitters.airtime import Airtime, airtime
from arraylab.emitters.bursts import Bursts, Columns, split_by, taken
from arraylab.emitters.grouping import channels_of, is_hopping
from arraylab.emitters.profiles import Profiles
from arraylab.emitters.strays import MAX_CONSIDERED, strays
from arraylab.emitters.timing import Train
from arraylab.signals import Bearing
from arraylab.wording import frequencies

Kind = Literal["steady", "line", "periodic", "sporadic", "hopper"]
Watched = Callable[[float, float], float]  # for how many seconds a band was recorded

STEADY_DUTY = 0.9
FEW_BURSTS, LOW_CONFIDENCE, MIXED_VARIANCE = 4, 0.75, 0.05
MIN_ERROR_DEG, SAME_BEARING_DEG = 0.1, 10
TRIAL_BEARINGS = 8
MAX_COVERING, MIN_COVERING = 32, 0.15  # emitters; the chance that two bursts' bands overlap
INTERVAL_90 = 1.645  # deviations


class Emitter(NamedTuple):
    """One transmitter. The fields are the columns of `emitters.csv`; typical values are medians.

    Attributes:
        emitter: Its number, from 1, by frequency. The doubtful come last.
        kind: "steady", "line", "periodic", "sporadic" or "hopper".
        bursts: How many rows are its own.
        freq_lower_edge: Of its lowest channel, in Hz.
        freq_upper_edge: Of its highest.
        bandwidth: Of a typical burst, in Hz.
        channels: The centre of each: one, or its hop set.
        burst_length_s: Of a typical burst.
        interval_s: From one burst's start to the next; None if no two follow each other.
        regular: Whether it keeps that interval. If not, that is the median.
        hidden_bursts: If it is regular, about how many were hidden by others, wholly or partly.
        airtime_s: How long it was on the air, with those.
        duty: That, as a share of the time for which its band was recorded.
        power_dbfs: Of a typical burst, on one antenna.
        snr_db: Likewise.
        confidence: Likewise.
        doubtful: Whether it may be only false or broken rows, or another's collisions or splatter.
        label: The commonest among its rows; None without classes.
        azimuth_deg: From all of its bursts. This and the next three are None without bearings.
        azimuth_error_deg: Half of the width of its 90% interval.
        azimuth_alternatives_deg: Other bearings that fit about as well.
        azimuth_flags: Reasons to distrust the bearing, if most of its rows have some.
        array: Which array heard it, from 1.
    """

    emitter: int
    kind: Kind
    bursts: int
    freq_lower_edge: float
    freq_upper_edge: float
    bandwidth: float
    channels: tuple[float, ...]
    burst_length_s: float
    interval_s: float | None
    regular: bool
    hidden_bursts: int
    airtime_s: float
    duty: float
    power_dbfs: float
    snr_db: float
    confidence: float
    doubtful: bool
    label: str | None = None
    azimuth_deg: float | None = None
    azimuth_error_deg: float | None = None
    azimuth_alternatives_deg: tuple[float, ...] | None = None
    azimuth_flags: tuple[str, ...] | None = None
    array: int = 1

    @property
    def centre(self) -> float:
        return (self.freq_lower_edge + self.freq_upper_edge) / 2

    @property
    def place(self) -> str:
        """Its channel, or its lowest and highest."""
        return frequencies(sorted({self.channels[0], self.channels[-1]}), self.bandwidth)

    @property
    def bearing(self) -> Bearing | None:
        return Bearing.from_fields(
            self.azimuth_deg,
            self.azimuth_error_deg,
            self.azimuth_alternatives_deg,
            self.azimuth_flags,
        )


def listing_order(emitter: Emitter) -> tuple[bool, float, float]:
    return emitter.doubtful, emitter.centre, -emitter.power_dbfs


def describe_all(
    bursts: Bursts, rows: Columns, groups: Integers, profiles: Profiles, watched: Watched
) -> list[Emitter]:
    """One for each group, unnumbered. `rows` are the bursts' own."""
    members, times = split_by(groups), Train.of(bursts).times
    trains = [Train(times[:, own]) for own in members]
    doubts = strays(trains, profiles)
    busiest = np.argsort(-np.bincount(groups, bursts.length))[:MAX_CONSIDERED]

    def covering(own: int) -> list[Train]:
        """A hopper seldom covers anything, and only wide signals often cover one."""
        others = profiles.sharing(own, busiest)
        widths, spans = np.exp(profiles.log_width[[own, *others]]), profiles.span([own, *others])
        often = widths[0] + widths[1:] > MIN_COVERING * np.maximum(spans[0], spans[1:])
        return [trains[each] for each in others[often][:MAX_COVERING]]

    return [
        _describe(
            bursts[own], taken(rows, own), train, airtime(train, covering(number)), watched, doubt
        )
        for number, (own, train, doubt) in enumerate(zip(members, trains, doubts, strict=True))
    ]


def _describe(
    bursts: Bursts, rows: Columns, train: Train, on_air: Airtime, watched: Watched, stray: bool
) -> Emitter:
    width, length, variance, power, snr_db, confidence = np.median(
        [
            bursts.upper - bursts.lower,
            bursts.length,
            bursts.variance,
            *(rows[name] for name in ("power_dbfs", "snr_db", "confidence")),
        ],
        axis=1,
    ).tolist()
    channels = channels_of(bursts.lower, bursts.upper)
    lower, upper = float(channels[0] - width / 2), float(channels[-1] + width / 2)
    duty = on_air.seconds / max(watched(lower, upper), on_air.seconds)
    kind: Kind = "periodic" if train.repetition.regular else "sporadic"
    if len(channels) > 1 and is_hopping(bursts):
        kind = "hopper"
    elif rows["line"].mean() > 0.5:
        kind = "line"
    elif duty > STEADY_DUTY:
        kind = "steady"
    few = len(bursts) <= FEW_BURSTS and duty < 0.25
    bearing = pooled_bearing(rows)
    return Emitter(
        emitter=0,
        kind=kind,
        bursts=len(bursts),
        freq_lower_edge=lower,
        freq_upper_edge=upper,
        bandwidth=width,
        channels=tuple(channels.tolist()),
        burst_length_s=length,
        interval_s=train.repetition.interval,
        regular=train.repetition.regular,
        hidden_bursts=on_air.hidden_bursts,
        airtime_s=on_air.seconds,
        duty=duty,
        power_dbfs=power,
        snr_db=snr_db,
        confidence=confidence,
        doubtful=stray or few + (confidence < LOW_CONFIDENCE) + (variance > MIXED_VARIANCE) > 1,
        label=Counter(rows["label"].tolist()).most_common(1)[0][0],
        azimuth_deg=bearing and bearing.azimuth_deg,
        azimuth_error_deg=bearing and bearing.error_deg,
        azimuth_alternatives_deg=bearing and bearing.alternatives_deg,
        azimuth_flags=bearing and bearing.flags,
    )


def pooled_bearing(rows: Columns) -> Bearing | None:
    """The weighted mean of the largest party of bearings that agree.

    Echoes and calibration err alike for every burst, so the interval is never narrower than the
    best row's. It widens by whatever scatter the rows' own intervals do not explain.
    """
    if not len(usable := np.flatnonzero(np.isfinite(rows["azimuth_deg"]))):
        return None
    flags = Counter(rows["azimuth_flags"][usable].tolist())
    if trusted := flags[()] >= len(usable) / 2:
        usable = usable[~rows["azimuth_flags"][usable].astype(bool)]
    azimuths: Floats = rows["azimuth_deg"][usable]
    errors = np.maximum(rows["azimuth_error_deg"][usable], MIN_ERROR_DEG)
    trials = np.argsort(errors)[:: len(errors) // TRIAL_BEARINGS + 1]
    offsets = wrapped(azimuths - azimuths[trials, None])
    near = np.abs(offsets) < SAME_BEARING_DEG + errors
    best = near.sum(axis=1).argmax()
    offsets, party = offsets[best], near[best]
    weights = party / errors**2
    mean = np.average(offsets, weights=weights)
    others = rows["azimuth_alternatives_deg"][usable[trials[best]]]
    # Where a row's bearing is ambiguous, the rest may just have chosen the other one.
    counted = party if others else slice(None)
    scatter = (
        np.quantile(np.abs(wrapped(offsets - mean))[counted], 0.68, method="lower") * INTERVAL_90
    )
    excess = max(scatter**2 - np.median(errors) ** 2, 0)
    return Bearing(
        float(wrapped(azimuths[trials[best]] + mean)),
        min(float(np.sqrt(errors[party].min() ** 2 + excess)), 180),
        others,
        () if trusted else max(filter(None, flags), key=flags.__getitem__),
    )
