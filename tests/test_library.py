"""The library's front door gives what the command, the block and `evaluate` give."""

import json
import subprocess
import sys

import numpy as np
import pandas
import pytest
from gnuradio import arraylearn

import arraylab
from arraylab.detection.detector import Detector
from arraylab.detection.evaluation import evaluate
from arraylab.signals import table_order
from command import detect, run
from plane_waves import CENTRE, FRAME, RATE, Qpsk, circle, noise, write

ARRAY = circle()


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A carrier and two bursts from three bearings, as SigMF with labels and geometry."""
    rng, count = np.random.default_rng(0), 2 * FRAME
    carrier = Qpsk(rng, count, -0.25, 16, 15)
    samples = noise(rng, 4, count) + carrier.arriving(ARRAY, -120)
    for azimuth, on in ((40, slice(9000, 30000)), (150, slice(50000, 90000))):
        samples[:, on] += Qpsk(rng, count, 0.2, 8, 20).arriving(ARRAY, azimuth)[:, on]
    samples = samples[:, :-5000] / np.float32(64)
    base = tmp_path_factory.mktemp("library") / "scene"
    return samples, write(base, samples, ARRAY.positions, [carrier.label(-120)])


def as_sigmf(samples, path, folder):
    return [path], {}


def as_raw(samples, path, folder):
    paths = [folder / f"{antenna}.cf32" for antenna in range(len(samples))]
    for each, row in zip(paths, samples, strict=True):
        row.tofile(each)
    return paths, {"sample_rate": RATE, "frequency": CENTRE}


def as_collection(samples, path, folder):
    for antenna, row in enumerate(samples):
        write(folder / str(antenna), row[None])
    streams = [{"name": str(antenna)} for antenna in range(len(samples))]
    document = {"collection": {"core:version": "1.2.0", "core:streams": streams}}
    (folder / "all.sigmf-collection").write_text(json.dumps(document))
    return [folder / "all.sigmf-collection"], {}


def as_compressed(samples, path, folder):
    arraylab.compress(path, folder / "scene.arrayz")
    return [folder / "scene.arrayz"], {}


def as_json(signals):
    return [json.loads(json.dumps(each.to_fields())) for each in sorted(signals, key=table_order)]


@pytest.mark.parametrize("stored", [as_sigmf, as_raw, as_collection, as_compressed])
def test_every_interface_gives_the_same_rows_and_bearings(scene, stored, tmp_path):
    paths, reading = stored(*scene, tmp_path)
    recording, positions = arraylab.open_recording(paths, **reading), ARRAY.positions[:, :2]
    library = arraylab.detect(paths, positions=positions, **reading)
    assert [row.azimuth_deg for row in library] == pytest.approx([-120, 40, 150], abs=0.5)

    options = ("--rate", RATE, "--frequency", CENTRE) * bool(reading)
    typed = " ".join(f"{x!r},{y!r}" for x, y in positions.tolist())
    command = detect(*paths, *options, "--positions", typed)
    assert sorted(command, key=lambda row: row["sample_start"]) == as_json(library)

    block, heard = arraylearn.signal_detector(4, positions=positions), []
    block.listen("signals", heard.extend)
    arraylearn.play(recording, block)
    assert as_json(heard) == as_json(library)

    if stored in (as_sigmf, as_compressed):  # Only these carry labels and geometry.
        assert arraylab.locate(paths) == library
        (scored,) = evaluate([recording], Detector()).signals
        assert sorted(row[:8] for row in scored) == sorted(row[:8] for row in library)


def test_an_array_gives_the_rows_of_its_file_and_they_go_into_pandas(scene):
    samples, path = scene
    rows = arraylab.detect(samples, sample_rate=RATE, frequency=CENTRE)
    assert rows == arraylab.detect(path) != []
    table = pandas.DataFrame(rows).dropna(axis=1)
    assert table.to_dict("records") == [row.to_fields() for row in rows]


def test_extract_gives_the_command_s_samples(scene, tmp_path):
    run("extract", scene[1], "--signal", 3, "--output-rate", "3e6", "--out", tmp_path / "one")
    written = arraylab.open_recording(tmp_path / "one")
    extracted = arraylab.extract(scene[1], 3, output_rate=3e6)
    assert extracted.sample_rate == written.sample_rate == 3e6
    np.testing.assert_array_equal(extracted.samples, written.read(0, written.num_samples)[0])


def test_a_plot_zooms_and_boxes_each_row_in_view(scene):
    figure = arraylab.plot(scene[1], time_ms=(0, 4), band=(CENTRE, CENTRE + 4e6), colour="bearing")
    axes = figure.axes[0]
    assert (*axes.get_xlim(), *axes.get_ylim()) == pytest.approx((0, 4e-3, CENTRE, CENTRE + 4e6))
    assert len(axes.collections[0].get_paths()) == 1


@pytest.mark.parametrize(
    ("arguments", "name"),
    [({}, "sample_rate"), ({"sample_rate": 1, "threshold": 2}, "threshold")],
)
def test_errors_name_parameters(scene, arguments, name):
    with pytest.raises(arraylab.InputError, match=name) as error:
        arraylab.detect(scene[0], **arguments)
    assert "--" not in str(error.value)


def test_nothing_needs_gnu_radio(scene, without_gnuradio, tmp_path):
    path, options = scene[1], {"env": without_gnuradio, "cwd": tmp_path}
    assert len(run("detect", path, "--azimuth", "--json", **options).stdout.splitlines()) == 3
    assert "Wrote 3 signals" in run("extract", path, "--all", "--out", "rows", **options).stdout
    run("compress", path, "--out", "small.arrayz", **options)
    assert json.loads(run("evaluate", "small.arrayz", "--json", **options).stdout)["signals"] == 1
    program = f"import arraylab; print(len(arraylab.locate({str(path)!r})))"
    assert subprocess.check_output([sys.executable, "-c", program], **options) == b"3\n"
