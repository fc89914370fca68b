from arraylab.signals import Signal, Tracker

FRAME = 1000


def joined(*frames):
    tracker = Tracker(threshold=0.5, pause=50, frame_samples=FRAME)
    signals = [
        s for n, bursts in enumerate(frames) for s in tracker.update(bursts, (n + 1) * FRAME)
    ]
    return [(s.sample_start, s.sample_count) for s in signals + tracker.flush()]


def burst(start, count=FRAME, lower=10, confidence=0.9, snr_db=10):
    return Signal(start, count, lower, lower + 10, confidence, snr_db)


def test_only_the_same_band_without_a_pause_is_joined():
    assert joined([burst(0)], [burst(1040, 100, lower=11)]) == [(0, 1140)]
    assert joined([burst(0)], [burst(1060, 100)]) == [(0, 1000), (1060, 100)]
    assert joined([burst(0)], [burst(1000, lower=16)]) == [(0, 1000), (1000, 1000)]


def test_an_unsure_burst_extends_a_signal_but_is_none_by_itself():
    assert joined([burst(0, confidence=0.4)], [burst(1000)]) == [(0, 2000)]
    assert joined([burst(0, confidence=0.4)], [burst(1000, confidence=0.4)]) == []


def test_only_a_faint_signal_may_miss_a_frame():
    assert joined([burst(0, snr_db=-5)], [], [burst(2000, snr_db=-5)]) == [(0, 3000)]
    assert joined([burst(0)], [], [burst(2000)]) == [(0, 1000), (2000, 1000)]
