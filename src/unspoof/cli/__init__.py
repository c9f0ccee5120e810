"""The command line: parse, call, print. Commands import what they need when they run."""

import sys
from collections.abc import Sequence

import typer

from unspoof.cli import check, evaluation, models, output, serve, simulate, speaker
from unspoof.errors import UnspoofError

app = typer.Typer(
    help="Tell live human speech from replayed or synthetic speech. Higher means bona fide.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(check.check)
app.command()(models.train)
app.command()(models.score)
app.command()(evaluation.evaluate)
app.command(cls=evaluation.FuseCommand)(evaluation.fuse)
app.command()(evaluation.compare)
app.command()(simulate.simulate)
app.command()(evaluation.audit)
app.command()(models.calibrate)
app.command()(models.features)
app.add_typer(speaker.app, name="speaker")
app.command()(serve.serve)
app.command()(models.info)
app.command()(models.cache)


@app.callback()
def _start() -> None:
    output.show_notices()


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="unspoof")
    except UnspoofError as error:
        output.error(str(error))
    except OSError as error:
        output.error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        output.error("out of memory; try smaller settings or fewer --jobs")
    sys.exit(output.FAILED)
