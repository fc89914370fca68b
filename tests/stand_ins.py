"""Stand-ins for the radios' drivers. No test opens a real device, or searches for one.

Every sample says where it came from: its real part is its tick, and its imaginary part is
its port plus 16 times the tuning in MHz, or -1 while the tuner is between frequencies.
"""

import sys
import time
from collections import deque
from functools import partial
from itertools import takewhile
from types import SimpleNamespace

import numpy as np
import pmt
from gnuradio import gr

PACKET = 1018
TICKS = 1 << 24  # float32 holds these exactly
SETTLING_PACKETS = 3
TAIL = "gain_mode gain_index timestamp_tags trigger_src pps_source cal_mode cal_type"
TWO_PORTS = "port1_handle port2_handle sample_rate bandwidth frequency"
FOUR_PORTS = " ".join(f"port{n}_handle frequency{n}" for n in "1234") + " sample_rate bandwidth"
BUILDS = {
    "release": f"input_card {TWO_PORTS} {TAIL}",
    "pull_31": f"input_card input_topology {TWO_PORTS} {TAIL}",
    "pull_30": f"input_card {FOUR_PORTS} {TAIL}",
    "pull_30_topology": f"input_card input_topology {FOUR_PORTS} {TAIL}",
}


def stamped_samples(tick, length, port, frequency):
    label = -1 if frequency is None else port + 16 * round(frequency / 1e6)
    return ((tick + np.arange(length)) % TICKS + 1j * label).astype(np.complex64)


class sidekiq_rx(gr.basic_block):
    """gr-sidekiq's receiver.

    The two-port builds give every port the same number of samples, and tag each packet at its
    end. The four-port builds pass packets on as they come, tagged at their start. `script`
    lists each port's packets by timestamp; without one, packets come in real time for ever.
    """

    def __init__(self, arguments, script, gains):
        handles = [value for name, value in arguments.items() if name.endswith("_handle")]
        self.ports = sum(handle != 100 for handle in handles)
        super().__init__("sidekiq_rx", [], [np.complex64] * self.ports)
        self.set_output_multiple(PACKET)
        self.arguments, self.script, self.in_lockstep = arguments, script, len(handles) == 2
        self.sample_rate, self.bandwidth = arguments["sample_rate"], arguments["bandwidth"]
        self.gains = gains
        self.set_rx_gain_index(arguments["gain_index"])
        self.frequency = arguments.get("frequency") or arguments["frequency1"]
        self.heard = deque()  # what the next packets hold, if not `frequency`

    def set_rx_frequency(self, value):
        if value > 6e9:
            raise RuntimeError("Failure: set frequency")
        # Packets from before the retune are still queued, and then the tuner has to settle.
        old = [self.frequency] * self.ports
        self.heard.extend(old + [None] * self.ports * SETTLING_PACKETS)
        self.frequency = value

    def set_rx_sample_rate(self, value):
        if value < self.bandwidth:
            raise RuntimeError("Failure: set samplerate")
        self.sample_rate = value

    def set_rx_bandwidth(self, value):
        if value > self.sample_rate:
            raise RuntimeError("Failure: set bandwidth")
        self.bandwidth = value

    def set_rx_gain_index(self, value):
        if value not in self.gains:
            raise RuntimeError("Failure: gain index is out of range")
        self.gain_index = value

    def start(self):
        script = self.script or [range(0, 1 << 62, PACKET)] * self.ports
        self.queues, self.sent = script, [0] * self.ports
        return True

    def general_work(self, input_items, output_items):
        room = len(output_items[0]) // PACKET
        if not self.script:
            room = min(room, 2)
            time.sleep(room * PACKET / self.sample_rate)
        waiting = [
            queue[sent : sent + room] for queue, sent in zip(self.queues, self.sent, strict=True)
        ]
        if self.in_lockstep:
            waiting = [ticks[: min(map(len, waiting))] for ticks in waiting]
        elif any(waiting):
            until = min(ticks[0] for ticks in waiting if ticks) + room * PACKET
            waiting = [list(takewhile(lambda tick: tick < until, ticks)) for ticks in waiting]
        if not any(waiting):
            return -1
        for index in range(room):
            for port, ticks in enumerate(waiting):
                if index < len(ticks):
                    self.send(port, ticks[index], output_items[port], index * PACKET)
        for port, ticks in enumerate(waiting):
            self.sent[port] += len(ticks)
            self.produce(port, len(ticks) * PACKET)
        return gr.WORK_CALLED_PRODUCE

    def send(self, port, tick, output, place):
        frequency = self.heard.popleft() if self.heard else self.frequency
        output[place : place + PACKET] = stamped_samples(tick, PACKET, port, frequency)
        if self.arguments["timestamp_tags"]:
            offset = self.nitems_written(port) + place + PACKET * self.in_lockstep
            self.add_item_tag(port, offset, pmt.intern("rf_timestamp"), pmt.from_uint64(tick))


def sidekiq(build="pull_30", script=None, gains=range(195, 256)):
    """The module `gnuradio.sidekiq`. `opened` lists the receivers made."""
    names = BUILDS[build].split()

    def make(*values):
        arguments = dict(zip(names, values, strict=False))
        floats = ("sample_rate", "bandwidth", "frequency")
        whole = [value for name, value in arguments.items() if not name.startswith(floats)]
        if len(values) != len(names) or any(type(value) is not int for value in whole):
            raise TypeError("__init__(): incompatible constructor arguments")
        module.opened.append(sidekiq_rx(arguments, script, gains))
        return module.opened[-1]

    module = SimpleNamespace(sidekiq_rx=make, opened=[])
    return module


class tagging_radio(gr.sync_block):
    """Tags as gr-uhd and gr-soapy do. Its clock is unset, and it tunes to a whole MHz."""

    def __init__(self, channels):
        super().__init__("tagging_radio", [], [np.complex64] * channels)
        self.frequencies, self.gains = [None] * channels, [None] * channels
        self.rate, self.tick, self.tag_now, self.unsettled = None, 0, True, 0

    def start(self):
        self.tag_now = True
        return True

    def tune(self, channel, frequency, tag=True):
        if frequency > 6e9:
            raise RuntimeError("Failure: set frequency")
        self.frequencies[channel] = round(frequency, -6)
        self.unsettled = SETTLING_PACKETS
        if tag:
            self.tag_now = True

    def work(self, input_items, output_items):
        length = min(len(output_items[0]), PACKET)
        time.sleep(length / self.rate)
        tag_now, self.tag_now = self.tag_now, False
        seconds, ticks = divmod(self.tick, int(self.rate))
        for port, frequency in enumerate(self.frequencies):
            heard = None if self.unsettled else frequency
            output_items[port][:length] = stamped_samples(self.tick, length, port, heard)
            values = {
                "rx_time": pmt.make_tuple(
                    pmt.from_uint64(seconds), pmt.from_double(ticks / self.rate)
                ),
                "rx_rate": pmt.from_double(self.rate),
                "rx_freq": pmt.from_double(frequency),
            }
            for key, value in values.items() if tag_now else ():
                self.add_item_tag(port, self.nitems_written(port), pmt.intern(key), value)
        self.tick += length
        self.unsettled = max(self.unsettled - 1, 0)
        return length


class time_spec(float):
    def get_real_secs(self):
        return float(self)


class usrp_source(tagging_radio):
    """Has a board for each addrN in its address. `calls` lists its plain setters' arguments."""

    locked = hears_pps = True

    def __init__(self, device_addr, stream_args):
        super().__init__(len(stream_args.channels))
        self.stream_args, self.calls, self.tunings, self.command_time = stream_args, [], [], None
        boards = max(device_addr.count("addr"), 1)
        self.clocks, self.pulses = ["internal"] * boards, ["internal"] * boards
        self.times = [7.0 * board for board in range(boards)]
        for name in ("subdev_spec", "antenna", "lo_source", "lo_export_enabled"):
            setattr(self, f"set_{name}", partial(lambda *call: self.calls.append(call), name))

    def get_num_mboards(self):
        return len(self.times)

    def set_clock_source(self, source, mboard=0):
        self.clocks[mboard] = source

    def get_clock_source(self, mboard):
        return self.clocks[mboard]

    def set_time_source(self, source, mboard=0):
        self.pulses[mboard] = source

    def get_time_source(self, mboard):
        return self.pulses[mboard]

    def get_mboard_sensor_names(self, mboard=0):
        return ["ref_locked"]

    def get_mboard_sensor(self, name, mboard=0):
        return SimpleNamespace(to_bool=lambda: self.locked)

    def set_time_unknown_pps(self, time_spec):
        self.times = [
            time_spec if self.hears_pps or n == 0 else t for n, t in enumerate(self.times)
        ]

    def get_time_now(self, mboard=0):
        return time_spec(self.times[mboard])

    def set_command_time(self, time_spec, mboard=0):
        self.command_time = time_spec if mboard == UHD.ALL_MBOARDS else None

    def clear_command_time(self, mboard=0):
        self.command_time = None

    def set_samp_rate(self, rate):
        self.rate = rate

    def set_center_freq(self, freq, chan=0):
        self.tune(chan, freq)
        self.tunings.append((chan, freq, self.command_time))

    def set_gain(self, gain, chan=0):
        self.gains[chan] = gain

    def get_gain_range(self, chan=0):
        return SimpleNamespace(start=lambda: 0, stop=lambda: 30)


class soapy_source(tagging_radio):
    def __init__(self, device, type, nchan, dev_args, stream_args, tune_args, other_settings):
        super().__init__(nchan)
        self.stream_args, self.calls = stream_args, []
        for name in ("clock_source", "time_source", "frontend_mapping", "antenna"):
            setattr(self, f"set_{name}", partial(lambda *call: self.calls.append(call), name))

    def set_sample_rate(self, channel, sample_rate):
        self.rate, self.tag_now = sample_rate, True

    def set_frequency(self, channel, freq):
        self.tune(channel, freq, tag=int(gr.minor_version()) > 5)

    def set_gain_mode(self, channel, enable):
        assert not enable

    def get_gain_range(self, channel):
        return SimpleNamespace(minimum=lambda: 0, maximum=lambda: 30)

    def set_gain(self, channel, gain):
        self.gains[channel] = gain


UHD = SimpleNamespace(
    usrp_source=usrp_source,
    stream_args=SimpleNamespace,
    time_spec=time_spec,
    ALL_MBOARDS=2**64 - 1,
    ALL_LOS="all",
)
SOAPY = SimpleNamespace(source=soapy_source)


def install():
    """For a process of its own."""
    sys.modules.update(
        {"gnuradio.sidekiq": sidekiq(), "gnuradio.uhd": UHD, "gnuradio.soapy": SOAPY}
    )
