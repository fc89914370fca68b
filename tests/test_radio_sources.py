"""The Sidekiq source against its stand-in, the simulator, and what all radios share."""

import gc
import sys
import time
import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
import pmt
import pytest
from gnuradio import arraylearn, blocks, gr

import stand_ins
from arraylab.errors import InputError
from arraylab.simulation.airwaves import LOOP_SAMPLES, Airwaves
from radios import Output, check_stamped, connect, run_python, running, seconds, sender, wait_until

RATE = 2e6


@pytest.fixture
def driver(monkeypatch, request):
    module = stand_ins.sidekiq(getattr(request, "param", "pull_30"))
    monkeypatch.setitem(sys.modules, "gnuradio.sidekiq", module)
    return module


@pytest.mark.parametrize("driver", ["pull_30", "pull_30_topology"], indirect=True)
def test_the_defaults_are_the_papers(driver):
    arraylearn.sidekiq_source()
    given = driver.opened[0].arguments
    assert [given[f"port{n}_handle"] for n in "1234"] == [0, 1, 2, 3]
    assert [given[f"frequency{n}"] for n in "1234"] == [915e6] * 4
    assert (given["sample_rate"], given["bandwidth"]) == (50e6, 41e6)
    assert (given["trigger_src"], given["timestamp_tags"]) == (2, 1)
    assert (given["gain_mode"], given["gain_index"]) == (0, 225)
    assert (given["cal_mode"], given["cal_type"]) == (0, 2)
    assert given.get("input_topology", -1) == -1


@pytest.mark.parametrize("driver", stand_ins.BUILDS, indirect=True)
def test_every_build_streams_two_channels(driver):
    before = time.time()
    output = Output(arraylearn.sidekiq_source(2, RATE, 433e6, card=1, handles=["B1", "A1"]), 2)
    with running(output.top):
        output.wait_for_more(20_000)
    given = driver.opened[0].arguments
    assert (given["input_card"], given["port1_handle"], given["port2_handle"]) == (1, 2, 0)
    assert check_stamped(output, RATE)[0] == 0
    first = output.tags()[0]
    assert (first["rx_freq"], first["rx_gain"]) == (433e6, 15)
    assert before - 1 < seconds(first) < time.time()


@pytest.mark.parametrize("driver", ["release", "pull_31"], indirect=True)
def test_too_few_ports_names_the_build_to_install(driver):
    with pytest.raises(InputError, match=r"has two ports.*gr-sidekiq/pull/30"):
        arraylearn.sidekiq_source()


@pytest.mark.parametrize("module", [None, object()], ids=["missing", "without its bindings"])
def test_no_driver_is_an_error_and_never_a_simulation(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "gnuradio.sidekiq", module)
    with pytest.raises(InputError, match=r"install libsidekiq and https"):
        arraylearn.sidekiq_source()


@pytest.mark.parametrize("driver", ["release", "pull_30"], indirect=True)
def test_no_sample_carries_the_wrong_frequency_over_a_hundred_retunes(driver):
    source = arraylearn.sidekiq_source(2, RATE, 100e6, settle_time=0.004)
    output = Output(source, 2)
    with running(output.top):
        for megahertz in range(101, 201):
            output.wait_for_more()
            gaps = source.gaps()
            source.set_frequency(megahertz * 1e6)
            wait_until(lambda gaps=gaps: source.gaps() > gaps)
        output.wait_for_more(5000)
    check_stamped(output, RATE)
    assert [tags["rx_freq"] / 1e6 for tags in output.tags().values()] == list(range(100, 201))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("frequency", 2.4e9),
        ("sample_rate", 10e6),
        ("sample_rate", 100e6),
        ("bandwidth", 20e6),
        ("gain", 7.5),
    ],
)
def test_a_setter_does_what_the_constructor_does(driver, name, value):
    getattr(arraylearn.sidekiq_source(), f"set_{name}")(value)
    arraylearn.sidekiq_source(**{name: value})
    changed, made = (
        (card.frequency, card.sample_rate, card.bandwidth, card.gain_index)
        for card in driver.opened
    )
    assert changed == made != (915e6, 50e6, 41e6, 225)


@pytest.mark.parametrize(
    ("name", "value"),
    [("frequency", float("nan")), ("sample_rate", 0), ("bandwidth", 51e6), ("gain", 31)],
)
def test_a_setter_refuses_what_the_constructor_refuses(driver, name, value):
    with pytest.raises(InputError) as by_setter:
        getattr(arraylearn.sidekiq_source(), f"set_{name}")(value)
    with pytest.raises(InputError) as by_constructor:
        arraylearn.sidekiq_source(**{name: value})
    assert str(by_setter.value) == str(by_constructor.value)


@pytest.mark.parametrize(
    "options",
    [{"num_channels": 5}, {"handles": ["A1"] * 4}, {"trigger": "soon"}, {"settle_time": -1}],
)
def test_bad_options_are_refused_before_the_card_is_opened(driver, options):
    with pytest.raises(InputError):
        arraylearn.sidekiq_source(**options)
    assert not driver.opened


def test_commands_retune_and_malformed_ones_are_logged_and_ignored(driver, capfd):
    source = arraylearn.sidekiq_source(2, RATE, 100e6)
    output = Output(source, 2)
    commander = sender(output.top, source, "command")
    malformed = [
        pmt.PMT_NIL,
        pmt.intern("tune"),
        pmt.to_pmt([1, 2]),
        pmt.cons(pmt.from_long(1), pmt.from_long(2)),
        *map(pmt.to_pmt, [{"lo_freq": "high"}, {"lo_freq": 1j}, {"lo_freq": float("inf")}]),
        *map(pmt.to_pmt, [{"lo_freq": 3e8, "colour": 1}, {"gain": 99}, {"rate": -1.0}]),
        pmt.to_pmt({"lo_freq": 7e9, "gain": 3}),  # The card itself refuses this.
    ]
    commands = [
        pmt.to_pmt({"lo_freq": 200e6, "gain": 20}),
        pmt.cons(*map(pmt.to_pmt, ("freq", 3e8))),
    ]
    with running(output.top):
        output.wait_for_more()
        for gaps, batch in enumerate([malformed, commands[:1], commands[1:]]):
            for message in batch:
                commander.send(message)
            wait_until(lambda gaps=gaps: source.gaps() > gaps)
            output.wait_for_more(5000)
    check_stamped(output, RATE)
    tunings = [(tags["rx_freq"], tags["rx_gain"]) for tags in output.tags().values()]
    assert tunings == [(100e6, 15), (100e6, 15), (200e6, 20), (300e6, 20)]
    assert "".join(capfd.readouterr()).count("ignored a") == len(malformed)


def test_a_source_outlives_its_name_and_frees_the_card_with_its_flowgraph(driver):
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(arraylearn.sidekiq_source(1, RATE), blocks.head(8, 9000), sink)
    card = weakref.ref(driver.opened.pop())
    gc.collect()
    with running(top):
        wait_until(lambda: len(sink.data()) == 9000)
    del top
    # The thread that waited for the flowgraph may hold it a moment longer.
    wait_until(lambda: arraylearn.detection_sink() and card() is None)


def test_the_simulator_keeps_time_and_its_emitters_stay_put():
    rate, centres = 4e6, [915e6, 915.5e6]
    began, source = time.monotonic(), arraylearn.simulated_source(1, rate, centres[0], seed=3)
    output = Output(source, 1)
    with running(output.top):
        output.wait_for_more(LOOP_SAMPLES)
        source.set_frequency(centres[1])
        wait_until(source.gaps)
        output.wait_for_more(LOOP_SAMPLES + 1)
    samples, marks = output.samples()[0], output.tags()
    assert len(samples) < (time.monotonic() - began) * rate
    retune = next(at for at, tags in marks.items() if tags["rx_freq"] == centres[1])
    assert marks[0]["radio"] == "Simulated array, seed 3"
    lost = sum(tags.get("gap", 0) for at, tags in marks.items() if at <= retune)
    elapsed = float(seconds(marks[retune]) - seconds(marks[0]))
    assert elapsed * rate == pytest.approx(retune + lost, abs=0.01)

    first, second = (
        np.log(
            np.fft.fftshift(np.abs(np.fft.fft(part[:LOOP_SAMPLES].reshape(-1, 256))) ** 2, 1).mean(
                0
            )
        )
        for part in (samples, samples[retune:])
    )
    likeness = [np.corrcoef(first[80:220], second[80 - n : 220 - n])[0, 1] for n in range(48)]
    assert np.argmax(likeness) == 32  # 0.5 MHz


def test_the_simulator_overruns_when_it_is_kept_waiting():
    top, source = gr.top_block(), arraylearn.simulated_source(1, 20e6)
    top.connect(source, blocks.throttle(8, 2e6), blocks.null_sink(8))
    with running(top):
        wait_until(source.gaps)
    assert source.samples_lost() > 0.4 * 20e6


def test_the_detector_finds_what_the_simulator_sends():
    rate, centre = 5e6, 915e6
    source, detector = arraylearn.simulated_source(4, rate), arraylearn.signal_detector(4)
    top, found = gr.top_block(), []
    connect(top, 4, source, detector)
    detector.listen("detections", found.extend)
    with running(top):
        wait_until(lambda: detector.stream.samples_done > LOOP_SAMPLES)
    _, truths = Airwaves(4, 0).hear(centre, rate)
    clear = [t for t in truths if t.snr_db > 12 and max(-t.lower, t.upper) < 0.38]
    assert clear
    for truth in clear:
        edges = centre + rate * np.array([truth.lower, truth.upper])
        assert min(np.abs(signal[2:4] - edges).max() for signal in found) < 0.3 * np.ptp(edges)


def test_headless_use_imports_no_qt_scipy_or_torch():
    result = run_python("from gnuradio import arraylearn; print(*sys.modules)")
    loaded = {name.partition(".")[0] for name in result.stdout.split()}
    assert "gnuradio" in loaded
    assert not loaded & {"PyQt5", "pyqtgraph", "scipy", "torch"}


@pytest.mark.parametrize("radio", ["uhd", "soapy"])
def test_a_stock_radio_s_tags_stay_true_while_it_runs(radio, monkeypatch):
    monkeypatch.setitem(sys.modules, f"gnuradio.{radio}", getattr(stand_ins, radio.upper()))
    source = arraylearn.radio_source(radio, "driver=x", 2, RATE, 915e6)
    output = Output(source, 2)
    with running(output.top):
        output.wait_for_more()
        with pytest.raises(InputError, match="gain must be 0 to 30 dB"):
            source.set_gain(31)
        source.set_frequency(2440e6)
        output.wait_for_more(100_000)
    last = output.tags()[max(output.tags())]
    assert (last["rx_freq"], last["rx_gain"]) == (2440e6, 15)


@pytest.mark.parametrize(
    ("indexes", "index", "limit"),
    [(range(195, 256), 219, 30), (range(187, 256), 211, 34), (range(77), 12, 76)],
)
def test_each_sidekiq_card_gets_its_own_gain_range(monkeypatch, indexes, index, limit):
    monkeypatch.setitem(sys.modules, "gnuradio.sidekiq", driver := stand_ins.sidekiq(gains=indexes))
    source = arraylearn.radio_source("sidekiq", "", 2, gain=12)
    assert driver.opened[0].gain_index == index
    source.set_gain(limit)
    assert driver.opened[0].gain_index == indexes[-1]
    with pytest.raises(InputError, match=f"0 to {limit} dB"):
        source.set_gain(limit + 1)


@pytest.fixture
def opened(monkeypatch):
    """The UHD and Soapy stand-ins that a test opens."""
    made = []
    for name, maker in (("uhd", "usrp_source"), ("soapy", "source")):
        module = getattr(stand_ins, name.upper())
        make = partial(
            lambda kind, *given: made.append(kind(*given)) or made[-1], getattr(module, maker)
        )
        monkeypatch.setitem(
            sys.modules, f"gnuradio.{name}", SimpleNamespace(**vars(module) | {maker: make})
        )
    return made


TWO_BOARDS, SHARED = "addr0=a,addr1=b", "clock_source=external; time_source = external;"


def test_usrps_share_their_references_and_tune_on_one_tick(opened):
    options = "subdevices=A:0,B:0; antennas=RX1; lo_sources=internal,external; lo_exports=1,0"
    source = arraylearn.radio_source(
        "uhd", TWO_BOARDS, 2, RATE, radio_options=f"{SHARED} {options}; stream_args=spp=200,a=b"
    )
    source.set_frequency(2e9)
    (usrp,) = opened
    assert usrp.clocks == usrp.pulses == ["external"] * 2
    assert (usrp.times, usrp.stream_args.args, usrp.command_time) == ([0, 0], "spp=200,a=b", None)
    assert usrp.tunings == [(0, 915e6, 0.1), (1, 915e6, 0.1), (0, 2e9, 0.1), (1, 2e9, 0.1)]
    assert usrp.calls == [
        *(("subdev_spec", "A:0", 0), ("subdev_spec", "B:0", 1)),
        *(("antenna", "RX1", 0), ("antenna", "RX1", 1)),
        *(("lo_source", "internal", "all", 0), ("lo_source", "external", "all", 1)),
        *(("lo_export_enabled", True, "all", 0), ("lo_export_enabled", False, "all", 1)),
    ]


@pytest.mark.parametrize(
    ("options", "fault", "complaint"),
    [
        ("", None, "board 0 shares no clock and PPS"),
        ("clock_source=external", None, "board 0 shares no clock and PPS"),
        ("clock_source=external,gpsdo; time_source=external", None, "board 1 shares no"),
        (SHARED, "locked", "board 0 does not lock"),
        (SHARED, "hears_pps", "board 1 does not get the first board's PPS"),
        ("clock=external", None, "uhd has clock_source, time_source,"),
        ("antennas=A; antennas=B", None, "once each"),
        ("antennas=A,B,C", None, "one for each of 2 channels"),
    ],
)
def test_boards_that_are_not_coherent_are_refused(opened, monkeypatch, options, fault, complaint):
    monkeypatch.setattr("gnuradio.arraylearn.radios.uhd.LOCK_SECONDS", 0)
    if fault:
        monkeypatch.setattr(stand_ins.usrp_source, fault, False)
    with pytest.raises(InputError, match=complaint):
        arraylearn.radio_source("uhd", TWO_BOARDS, 2, RATE, radio_options=options)


def test_soapy_gets_its_options_and_states_its_limit(opened, capfd):
    options = "clock_source=ref; time_source=pps; subdevices=A:0 A:1; antennas=LNAW,LNAH"
    arraylearn.radio_source("soapy", "driver=lime", 2, RATE, radio_options=options)
    arraylearn.radio_source("soapy", "driver=bladerf", 2, RATE)
    arraylearn.radio_source("soapy", "driver=lime", 2, RATE, radio_options="stream_args=")
    assert [each.stream_args for each in opened] == ["alignPhase=true", "meta=meta", ""]
    assert opened[0].calls == [
        *(("clock_source", "ref"), ("time_source", "pps"), ("frontend_mapping", "A:0 A:1")),
        *(("antenna", 0, "LNAW"), ("antenna", 1, "LNAH")),
    ]
    assert "can lose samples without a word" in "".join(capfd.readouterr())


def test_the_stand_ins_have_only_methods_that_the_real_blocks_have():
    from gnuradio import soapy, uhd  # They are only looked at.

    made = (
        stand_ins.usrp_source("", SimpleNamespace(channels=[0])),
        stand_ins.soapy_source(*"ab", 1, *"cdef"),
    )
    for stand_in, real in zip(made, (uhd.usrp_source, soapy.source), strict=True):
        names = {*vars(stand_in), *vars(type(stand_in))}
        assert {name for name in names if name.startswith(("set_", "get_", "clear_"))} <= {
            *dir(real)
        }
    assert vars(stand_ins.UHD).keys() <= {*dir(uhd)}
