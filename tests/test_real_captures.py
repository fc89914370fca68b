"""The shipped model, with default settings, on real captures that it was not trained on."""

import pytest

import real_captures
from arraylearn_cli.demo import NBIOT
from command import detect


@pytest.mark.parametrize("arguments", [(), ("--channels", "0,1,2,3")])
def test_ula9(recordings, arguments):
    agreements, wide_false_signals = real_captures.ula9(recordings / "ula9", *arguments)
    assert len(agreements) == 39
    assert min(agreements) >= 0.85
    assert wide_false_signals <= 2


def test_lte(recordings):
    agreements = real_captures.lte(recordings / "lte")
    assert len(agreements) == 3
    assert min(agreements) >= 0.85


def test_each_nbiot_burst_is_its_own_row():
    bursts = real_captures.nbiot(NBIOT)
    assert len(bursts) == 9
    assert all(time_iou >= 0.7 and lobe_held >= 0.8 for time_iou, lobe_held in bursts)


def test_an_fsk_burst_in_a_bare_file(recordings):
    rows = detect(recordings / "urh" / "fsk.complex", "--rate", "1e6")
    strongest = max(rows, key=lambda row: row["snr_db"])
    assert strongest["sample_start"] < 2048
    assert strongest["sample_start"] + strongest["sample_count"] == pytest.approx(17800, abs=2048)
