"""USRPs, through GNU Radio's own block. It tags its retunes and overflows."""

import time

from arraylab.errors import InputError

from .radio import Settings, changed, check_gain, load_driver, one_for_each

OWN_REFERENCES = {"internal", "gpsdo", "none"}  # that a board does not take from another
LOCK_SECONDS = 2
MAX_CLOCK_SPREAD = 0.1  # seconds; a board that missed the pulse is further out
TUNING_SECONDS = 0.05  # for a channel's commands to reach its board


class Uhd:
    def __init__(
        self,
        num_channels: int,
        settings: Settings,
        device: str,
        *,
        clock_source: str = "",
        time_source: str = "",
        subdevices: str = "",
        antennas: str = "",
        lo_sources: str = "",
        lo_exports: str = "",
        stream_args: str = "",
    ) -> None:
        self._uhd = uhd = load_driver("uhd")
        self.description = f"UHD {device}".strip()
        self._channels = range(num_channels)
        exports = one_for_each(lo_exports, "lo_exports", num_channels, "channels")
        if not {export for _, export in exports} <= {"0", "1"}:
            raise InputError(f"lo_exports takes 0 or 1 for each channel, not {lo_exports!r}")
        stream = uhd.stream_args(cpu_format="fc32", args=stream_args, channels=list(self._channels))
        self.block = block = uhd.usrp_source(device, stream)
        self._boards = range(boards := block.get_num_mboards())
        for board, source in one_for_each(clock_source, "clock_source", boards, "boards"):
            block.set_clock_source(source, board)
        for board, source in one_for_each(time_source, "time_source", boards, "boards"):
            block.set_time_source(source, board)
        for board, spec in one_for_each(subdevices, "subdevices", boards, "boards"):
            block.set_subdev_spec(spec, board)
        for channel, antenna in one_for_each(antennas, "antennas", num_channels, "channels"):
            block.set_antenna(antenna, channel)
        for channel, source in one_for_each(lo_sources, "lo_sources", num_channels, "channels"):
            block.set_lo_source(source, uhd.ALL_LOS, channel)
        for channel, export in exports:
            block.set_lo_export_enabled(export == "1", uhd.ALL_LOS, channel)
        self.check(settings)
        block.set_samp_rate(settings.sample_rate)  # It may move the master clock, and so the time.
        if boards > 1 or clock_source or time_source:
            self._synchronise()
        self._tune(changed(None, settings), settings)

    def check(self, settings: Settings) -> None:
        """UHD moves a value into range. It tags the rate and frequency that it used."""
        gains = self.block.get_gain_range(0)
        check_gain(settings.gain, gains.start(), gains.stop())

    def apply(self, old: Settings, new: Settings) -> None:
        if new.sample_rate != old.sample_rate:
            self.block.set_samp_rate(new.sample_rate)
        self._tune(changed(old, new), new)

    def _synchronise(self) -> None:
        """Boards that count from their own references agree in their timestamps, and in no more."""
        block = self.block
        sources = [{block.get_clock_source(b), block.get_time_source(b)} for b in self._boards]
        own = [board for board in self._boards if sources[board] & OWN_REFERENCES]
        is_mimo_pair = sources.count({"mimo"}) == len(sources) - 1 > 0
        if own and len(sources) > 1 and not is_mimo_pair:
            raise InputError(
                f"{self.description}: board {own[0]} shares no clock and PPS with the others, "
                "so their samples are not simultaneous; wire both, and add "
                "'clock_source=external; time_source=external' to `radio_options`"
            )
        deadline = time.monotonic() + LOCK_SECONDS
        for board in self._boards:
            has_sensor = "ref_locked" in block.get_mboard_sensor_names(board)
            is_internal = block.get_clock_source(board) == "internal"
            while (
                has_sensor
                and not is_internal
                and not block.get_mboard_sensor("ref_locked", board).to_bool()
            ):
                if time.monotonic() > deadline:
                    raise RuntimeError(f"board {board} does not lock to its reference clock")
                time.sleep(0.05)
        if not is_mimo_pair and block.get_time_source(0) != "none":
            block.set_time_unknown_pps(self._uhd.time_spec(0))
        for board in self._boards[1:]:  # UHD only warns of this.
            if abs(self._now(board) - self._now(0)) > MAX_CLOCK_SPREAD:
                raise RuntimeError(f"board {board} does not get the first board's PPS")

    def _tune(self, names: set[str], new: Settings) -> None:
        for channel in self._channels:
            if "bandwidth" in names:
                self.block.set_bandwidth(new.passband, channel)
            if "gain" in names:
                self.block.set_gain(new.gain, channel)
        if "frequency" in names:
            self._set_frequency(new.frequency)

    def _set_frequency(self, frequency: float) -> None:
        """Synthesisers and down-converters that tune on one tick keep their phases."""
        if len(self._channels) == 1:
            self.block.set_center_freq(frequency, 0)
            return
        uhd, lead = self._uhd, TUNING_SECONDS * len(self._channels)
        self.block.set_command_time(uhd.time_spec(self._now(0) + lead), uhd.ALL_MBOARDS)
        try:
            for channel in self._channels:
                self.block.set_center_freq(frequency, channel)
        finally:
            self.block.clear_command_time(uhd.ALL_MBOARDS)
        time.sleep(lead)  # The tags come at once, but are true only from then.

    def _now(self, board: int) -> float:
        return self.block.get_time_now(board).get_real_secs()
