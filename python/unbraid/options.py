"""Command-line options that mean the same everywhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from unbraid.errors import InputError

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder to write the result to.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Equal seeds give equal results at any thread count.")]
Threads = Annotated[int | None, typer.Option("--threads", metavar="N", help="Default: all cores allowed.")]
Scheduler = Annotated[str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print only warnings and errors.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Do not write report.html.")]


def value(metavar: str, description: str) -> Any:
    """An option that is named after its parameter, and whose description gives any default."""
    return typer.Option(metavar=metavar, help=description, show_default=False)


def command_group(description: str) -> typer.Typer:
    """A group with plain help, which prints in a fraction of the time that rich formatting takes."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def examples(*commands: str) -> str:
    """An epilog that shows each command on a line of its own."""
    return "\b\nExample:\n" + "\n".join(f"  {command}" for command in commands)


def number_list(option: str, text: str | None) -> tuple[float, ...] | None:
    """Parse an option such as `--proportions 0.97,0.03`."""
    try:
        return None if text is None else tuple(float(part) for part in text.split(","))
    except ValueError:
        raise InputError(f"{option} is {text!r}; give numbers separated by commas, as in 0.9,0.1.") from None


def print_outcome(summary: str, warnings: list[str], quiet: bool) -> None:
    """End a command: warnings always, and what was found unless `quiet`."""
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if not quiet:
        typer.echo(summary)
