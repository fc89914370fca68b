"""A survey as one page, which runs no script and loads nothing."""

from base64 import b64encode
from collections import Counter
from contextlib import suppress
from pathlib import Path

import jinja2

from arraylab.emitters.bursts import split_by
from arraylab.emitters.description import Emitter
from arraylab.errors import InputError
from arraylab.recording.timeline import format_datetime
from arraylab.surveying import figures
from arraylab.surveying.findings import Survey
from arraylab.surveying.occupancy import COLUMNS, occupancy, recorded_bands
from arraylab.surveying.portraits import activity_strip, portrait
from arraylab.wording import frequencies, plural, quantity

# The page stays small however large the survey. The CSV files have the rest.
MAX_EMITTERS, MAX_DOUBTFUL, MAX_LISTED, MAX_COMPASSES = 200, 20, 200, 4
MAX_CHARACTERS = 500


def write_report(survey: Survey, baseline: str | Path | None, path: Path) -> None:
    rows = split_by(survey.signals["emitter"])
    changes = {each.now.emitter: each.change for each in survey.changes or () if each.now}
    ranked = sorted(
        survey.emitters, key=lambda each: (each.emitter not in changes, -each.airtime_s)
    )
    sure = [each for each in survey.emitters if not each.doubtful]
    listed = sorted([each for each in ranked if not each.doubtful][:MAX_EMITTERS])
    doubtful = sorted([each for each in ranked if each.doubtful][:MAX_DOUBTFUL])
    portraits = {}
    for each in listed + doubtful:
        with suppress(InputError):  # Its recording may have gone since it was scanned.
            portraits[each.emitter] = portrait(survey, rows[each.emitter])
    bands = [occupancy(survey, *band) for band in recorded_bands(survey.stretches)]
    located: dict[int, list[Emitter]] = {}
    for each in filter(lambda each: each.bearing, listed):
        located.setdefault(each.array, []).append(each)
    times = [
        time
        for each in survey.recordings
        for capture in (each.captures[0], each.captures[-1])
        for elapsed in (0, capture.sample_count)
        if (time := capture.time_at(elapsed, each.sample_rate)) is not None
    ]
    shown = listed + doubtful
    context = {
        "survey": survey,
        "baseline": baseline and Path(baseline).absolute().name,
        "changes": changes,
        "sure": sure,
        "listed": listed,
        "doubtful": doubtful,
        "portraits": portraits,
        "strips": {each.emitter: activity_strip(survey, rows[each.emitter]) for each in shown},
        "bands": [(band, figures.occupancy_figure(band, listed)) for band in bands],
        "compasses": {
            number: figures.bearings_figure(survey, own, rows)
            for number, own in sorted(located.items())[:MAX_COMPASSES]
        },
        "period": times and (min(times), max(times)),
        "signal_counts": Counter(survey.signals["recording"].tolist()),
        "columns": COLUMNS,
        "max_listed": MAX_LISTED,
    }
    page = _templates().get_template("report.html.j2").render(context)
    path.write_text(page, encoding="utf-8")


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "colour": figures.colour_of,
        "hertz": lambda value: quantity(value, "Hz"),
        "frequencies": frequencies,
        "percent": lambda share: (
            f"{100 * share:.{3 if share > 0.1 else 2}g}%" if share > 1e-5 else "under 0.001%"
        ),
        "plural": plural,
        "quantity": quantity,
        "seconds": lambda value: quantity(value, "s"),
        "text": _visible,
        "utc": lambda time_ns: f"{format_datetime(time_ns)[:19].replace('T', ' ')} UTC",
    }
    return templates


def _visible(text: object) -> str:
    """A user's text, in which no control character can hide or reorder the rest."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)[:MAX_CHARACTERS])
    return shown + "\N{HORIZONTAL ELLIPSIS}" * (len(str(text)) > MAX_CHARACTERS)
