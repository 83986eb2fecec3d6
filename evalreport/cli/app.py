"""The command line. Heavy libraries are imported only once a command runs."""

import atexit
import gc
import io
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalreport.cli import stored
from evalreport.config.paths import bundled
from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.pipeline.memory import set_up_allocators
from evalreport.text import printable
from evalreport.version import __version__

_KNOWN_TO_SKLEARN = ("binary", "multiclass", "multilabel", "regression")
_SMALL_FILE = 3_000_000  # bytes
app = typer.Typer(
    help="Evaluate and compare models from their predictions, with intervals, paired tests and a report.",
    epilog="Exit status: 0 done, 2 bad input or usage, 3 a gate or a verification failed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="The folder to write. Default: reports/<config>-<time>.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier report in --out. Other files stay.")]
OwnMetrics = Annotated[
    Path | None,
    typer.Option("--metrics", metavar="FILE.py", help="Run this file, and take its evalreport.Metric objects."),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A report folder.")]


class Format(StrEnum):
    png = "png"
    pdf = "pdf"


def _show_version(asked: bool) -> None:
    if asked:
        print(f"evalreport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _will_be_cross_checked(path: Path) -> bool:
    """A guess, which changes nothing but the time."""
    from evalreport.config.loading import load_config

    with suppress(EvalReportError, OSError, ValueError):
        if path.is_file():  # a pipe can be read only once
            config, origin = load_config(path)
            data = origin.resolve(config.data.path or "")
            return config.task in _KNOWN_TO_SKLEARN and data.is_file() and data.stat().st_size < _SMALL_FILE
    return False


@app.command()
def run(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="YAML configs; several make a batch.")],
    out: Out = None,
    force: Force = False,
    with_inputs: Annotated[bool, typer.Option("--with-inputs", help="Copy the input files into the report.")] = False,
    stream: Annotated[bool, typer.Option("--stream", help="Read in chunks, in bounded memory.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Stream on this Dask cluster; `local` starts one.")
    ] = None,
    metrics: OwnMetrics = None,
) -> None:
    """Evaluate a config and write its report folder."""
    if "numpy" not in sys.modules and not (stream or scheduler) and _will_be_cross_checked(configs[0]):
        from evalreport.sklearn_helper import start_helper

        start_helper()  # before NumPy has started threads, which a fork would not survive
    from evalreport.cli import commands

    options = commands.RunOptions(force, with_inputs, stream or None, scheduler, commands.load_metrics(metrics))
    raise typer.Exit(commands.run(configs, out, options))


def _examples() -> list[str]:
    return sorted(file.stem for file in bundled("configs").glob("*.yaml"))


@app.command()
def demo(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help=f"One of: {', '.join(_examples())}.")] = "binary",
    out: Out = None,
    force: Force = False,
) -> None:
    """Run a bundled example."""
    if name not in _examples():
        raise EvalReportError(f"there is no example {quoted(name)}. {suggestion(name, _examples())}")
    run([bundled("configs") / f"{name}.yaml"], out, force)


@app.command()
def init(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Prediction files.")],
    truth: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of true values, or several: a,b,c.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="LABEL", help="The positive class.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp932. Default: UTF-8.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> None:
    """Print a commented config for these files."""
    from evalreport.drafting.draft import draft_config
    from evalreport.drafting.files import Options
    from evalreport.pipeline.trial import what_stops

    config, account = draft_config(files, Options(truth, positive, encoding, sheet))
    # A config is UTF-8 whatever the terminal is, since this is meant to be redirected to a file.
    sys.stdout.buffer.write(draft := config.encode("utf-8", "surrogateescape"))
    sys.stdout.flush()
    print(*account, *what_stops(draft), sep="\n", file=sys.stderr)


@app.command()
def render(
    directory: Folder,
    out: Annotated[Path, typer.Option("--out", metavar="NEW", help="The folder to write.")],
    language: Annotated[str | None, typer.Option(metavar="CODE", help="en or ja. Default: as stored.")] = None,
    templates: Annotated[Path | None, typer.Option(metavar="DIR", help="Templates that override ours.")] = None,
    figures: Annotated[list[Format] | None, typer.Option(help="Also save the figures so; may be repeated.")] = None,
    test_set: stored.TestSet = None,
    force: Force = False,
) -> None:
    """Draw a report again from its results.json alone."""
    from evalreport.cli import commands

    formats = list(map(str, figures or []))
    raise typer.Exit(commands.render(directory, out, language, templates, formats, force, test_set))


@app.command()
def verify(
    directory: Folder,
    recompute: Annotated[bool, typer.Option("--recompute", help="Also check the inputs and evaluate again.")] = False,
    inputs: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the input files are now.")] = None,
    metrics: OwnMetrics = None,
) -> None:
    """Check a report folder against its checksums."""
    from evalreport.cli import commands

    raise typer.Exit(commands.verify(directory, again=recompute, inputs=inputs, metrics=commands.load_metrics(metrics)))


for _command in stored.COMMANDS:
    app.command()(_command)


def main() -> None:
    # Imports make a million objects that live to the end, and searching them for cycles slows a small run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(1e-4)  # or a thread that is back from NumPy waits 5 ms for its turn
    set_up_allocators()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="evalreport")
    except EvalReportError as error:
        print(f"Error: {printable(str(error)).rstrip()}", file=sys.stderr)
        sys.exit(2)
