"""A driver that fails gets one line, and what `record` had by then is whole."""

import json
import sys
import time

import numpy as np
import pytest
import sigmf
from gnuradio.arraylearn.scheduler.failures import Failure

import stand_ins
from arraylab.errors import InputError
from arraylearn_cli.record import record
from radios import run_python

DRIVERS = {  # its stand-in, and the method that gives samples
    "sidekiq": (stand_ins.sidekiq_rx, "general_work"),
    "uhd": (stand_ins.usrp_source, "work"),
    "soapy": (stand_ins.soapy_source, "work"),
}
OPTIONS = ["--device", "0", "--rate", "1e6", "--num-channels", "2", "--format", "cf32_le"]


def failing(method, calls):
    """It works so many times, and then throws."""
    left = iter(range(calls))

    def call(*arguments):
        if next(left, None) is None:
            raise RuntimeError("the cable\nfell out")
        return method(*arguments)

    return call


def whole_recordings(folder):
    """Their lengths."""
    lengths = []
    for path in sorted(folder.glob("*.sigmf-meta")):
        file = sigmf.fromfile(str(path))
        file.validate()
        assert "arraylearn:clipped_samples" in json.loads(path.read_text())["global"]
        ticks = file.read_samples().real.T
        assert (ticks == ticks[0, 0] + np.arange(ticks.shape[1])).all()
        lengths.append(ticks.shape[1])
    assert len(list(folder.iterdir())) == 2 * len(lengths)
    return lengths


@pytest.mark.parametrize("radio", DRIVERS)
@pytest.mark.parametrize("moment", ["open", "start", "second start", "stream", "retune"])
def test_a_driver_that_throws(tmp_path, monkeypatch, radio, moment):
    modules = {"sidekiq": stand_ins.sidekiq(), "uhd": stand_ins.UHD, "soapy": stand_ins.SOAPY}
    monkeypatch.setitem(sys.modules, f"gnuradio.{radio}", modules[radio])
    monkeypatch.setattr(Failure, "is_logged", True)  # The command turns it off.
    driver, work = DRIVERS[radio]
    methods = {"open": ("__init__", 0), "start": ("start", 0), "second start": ("start", 1)}
    if moment != "retune":
        name, calls = methods.get(moment, (work, 20))
        monkeypatch.setattr(driver, name, failing(getattr(driver, name), calls))
    tunings = "1e9@0.1," + ("7e9" if moment == "retune" else "2e9")
    cause = "refused frequency 7e.09: Failure" if moment == "retune" else ": the cable fell out$"
    began = time.monotonic()
    with pytest.raises(InputError, match=cause):
        arguments = ["--out", str(tmp_path), "--radio", radio, "--frequencies", tunings]
        record([*arguments, "--settle", "0.005", *OPTIONS], standalone_mode=False)
    assert time.monotonic() - began < 10
    lengths = whole_recordings(tmp_path)
    if moment == "stream":
        assert len(lengths) == 1 and 10_000 < lengths[0] < 50_000
    else:
        assert lengths == ([] if moment in ("open", "start") else [100_000])


def test_a_driver_is_heard_and_one_that_never_returns_is_given_up(tmp_path):
    code = """\
import time
from gnuradio import gr
from gnuradio.arraylearn import apps
class stuck(stand_ins.sidekiq_rx):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.log = gr.logger("driver")
        self.log.info("took another rate")
    def general_work(self, input_items, output_items):
        if self.sent[0] > 50:
            self.log.info("chatter")
            self.log.error("no data")
            time.sleep(100)
        return super().general_work(input_items, output_items)
stand_ins.sidekiq_rx = stuck
sys.modules["gnuradio.arraylearn.radio_source"].SILENCE_SECONDS = apps.STOPPING_SECONDS = 1
main()
"""
    result = run_python(code, "record", "--out", tmp_path, "--frequency", 1e9, *OPTIONS)
    assert result.returncode == 1
    heard = [text in result.stderr for text in ("another rate", "no data", "chatter")]
    assert heard == [True, True, False]
    assert result.stderr.endswith("error: Epiq Sidekiq, card 0: stopped sending samples\n")
    assert result.stderr.count("stopped sending") == 1
    (length,) = whole_recordings(tmp_path)
    assert length > 20_000
