"""The options that `pretrain` and `finetune` share, by flag or from a config file."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from arraylab.errors import InputError
from arraylab.training.recipe import Recipe
from arraylearn_cli import options

TRAINING_PACKAGES = ("torch", "lightning", "onnx", "onnxscript")
MAX_CONFIG_BYTES = 1 << 16

out = click.option(
    "--out", type=options.PATH, metavar="RUN", required=True, help="New, or a run to resume."
)


def require_training_packages() -> None:
    if missing := [name for name in TRAINING_PACKAGES if not find_spec(name)]:
        raise InputError(
            f"training needs {', '.join(missing)}; "
            "in the checkout, run `make train` or `pip install '.[train]'`"
        )


def shared(*architectures: str) -> Callable[[options.Command], options.Command]:
    return partial(_shared, architectures)


def _shared(architectures: tuple[str, ...], command: options.Command) -> options.Command:
    positive = click.FloatRange(0, 1e9, min_open=True)
    for option in (
        options.reading,
        options.slices,
        options.fft_size,
        click.option("--depth", type=click.IntRange(0, 9), help="The paper's blocks. [default: 2]"),
        options.seed,
        click.option("--weight-decay", type=click.FloatRange(0, 1e3)),
        click.option("--learning-rate", type=positive),
        click.option("--batch-size", type=options.COUNT, help="Frames a step, for each process."),
        click.option("--steps-per-epoch", type=options.COUNT, help="Steps between checkpoints."),
        click.option("--max-steps", type=options.COUNT, help="Batches to train on."),
        click.option(
            "--config",
            type=options.PATH,
            metavar="YAML",
            is_eager=True,
            expose_value=False,
            callback=_read_config,
            help="Values for these options; flags win.",
        ),
        click.option("--arch", type=click.Choice(architectures), help="[default: fast]"),
        out,
        options.data,
    ):
        command = option(command)
    return command


def recipe_from(default: Recipe, given: dict[str, Any]) -> Recipe:
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if not math.isfinite(value):
            raise InputError(f"--{name.replace('_', '-')} must be finite, not {value}")
    return replace(default, **changes)


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    require_training_packages()
    import yaml

    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: larger than the {MAX_CONFIG_BYTES >> 10} kB limit on configs")
    try:
        # Every value stays text, and is then read as its flag would be.
        if path.suffix.lower() == ".json":
            values = json.loads(path.read_bytes(), parse_int=str, parse_float=str)
        else:
            values = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not YAML or JSON: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path}: must be YAML or JSON, with lines such as `max-steps: 500`")
    flags = {flag: p for p in context.command.params for flag in p.opts if flag != "--config"}
    context.default_map = {}
    for key, value in values.items():
        option = flags.get("--" + key.lstrip("-").replace("_", "-"))
        if option is None or option.name is None:
            raise InputError(f"{path}: {key!r} is not an option of {context.info_name}")
        if value in (None, "", "null", "~"):
            continue
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = ",".join(value)
        if not isinstance(value, str | bool):
            raise InputError(f"{path}: {key} must be a plain value")
        value = os.path.expanduser(str(value))
        try:
            option.type.convert(value, option, context)
        except click.BadParameter as error:
            raise InputError(f"{path}: {key}: {error.message}") from error
        context.default_map[option.name] = value
