"""The `edlib` command. Each subcommand imports its own work, so that help and usage errors come at once."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from edlib.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):  # a class may be named in letters that the console lacks
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


def _use_data(ctx: click.Context, option: click.Parameter, folder: Path | None) -> None:
    if folder:  # notebooks inherit it, and so never record this machine's paths
        os.environ["EDLIB_DATA"] = str(folder.absolute())


def _changes(ctx: click.Context, option: click.Parameter, settings: tuple[str, ...]) -> dict[str, Any]:
    from edlib.study.params import parse_yaml

    changes = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"got {setting!r}; write KEY=VALUE, such as repeats=5")
        changes[name.strip()] = parse_yaml(value, f"--set {name}")
    return changes


_FOLDER, _FILE = click.Path(file_okay=False, path_type=Path), click.Path(dir_okay=False, path_type=Path)
_data = click.option(
    "--data", type=_FOLDER, callback=_use_data, expose_value=False, help="Folder of the named datasets [$EDLIB_DATA]."
)
_set = click.option(
    "--set", "changes", metavar="KEY=VALUE", multiple=True, callback=_changes, help="Change a parameter (YAML value)."
)
_jobs = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Threads [all cores].")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="enriched-dictionary-learning")
def main() -> None:
    """A reproducible study of enriched dictionary learning for cell images."""


@main.command()
@click.argument("params")
@click.option("--dataset", "datasets", metavar="NAME_OR_PATH", multiple=True, help="Use this dataset; may repeat.")
@_data
@click.option("--out", type=_FOLDER, help="Folder for the report [out/PARAMS].")
@_set
@_jobs
@click.option("--scheduler", metavar="ADDRESS", help="Run the work on this Dask scheduler.")
def run(
    params: str,
    datasets: tuple[str, ...],
    out: Path | None,
    changes: dict[str, Any],
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Run a study and write its report.

    PARAMS is a YAML file or a bundled study: demo, paper, published, snphep2 or sweep.
    """
    from edlib.study.params import load_params

    study = load_params(params, **changes | ({"datasets": list(datasets)} if datasets else {}))
    from edlib.study.report.build import write_report

    click.echo(write_report(study, out or Path("out", Path(params).stem), n_jobs=jobs, scheduler=scheduler))


@main.command()
@click.argument("datasets", metavar="DATASET...", nargs=-1, required=True)
@click.option("--model", type=_FILE, required=True, help="The model file to write.")
@click.option("--report", type=_FOLDER, help="Folder for a page of its mistakes, and cells.csv to correct.")
@_data
@_set
@_jobs
def fit(datasets: tuple[str, ...], model: Path, report: Path | None, changes: dict[str, Any], jobs: int | None) -> None:
    """Cross-validate a classifier, then train and save it.

    DATASET is a name, a folder of class folders or a CSV manifest. Where several list one cell, the last label wins.
    """
    from edlib.cli.fit import fit_and_save

    fit_and_save(datasets, model, report, changes, jobs, click.echo)


@main.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("images", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=_FILE, required=True, help="The CSV to write, with a row for each cell.")
@click.option("--objects", is_flag=True, help="The images are whole fields, each with a label mask beside it.")
@click.option(
    "--scale",
    type=click.FloatRange(0, 4, min_open=True),
    help="Resize the images by this factor, to the magnification of the training files.",
)
@click.option("--report", type=_FOLDER, help="Folder for a page of counts and galleries, and counts.csv.")
@_jobs
def predict(jobs: int | None, **given: Any) -> None:
    """Label image files, folders or the cells of a manifest with a saved MODEL."""
    from edlib.cli.predict import predict_files

    predict_files(**given, n_jobs=jobs, tell=click.echo)


@main.command()
@click.argument("report", default="reports", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--dataset", metavar="NAME_OR_PATH", help="[hep2-sim if the report has it, else its first]")
@click.option("--repeat", type=click.IntRange(0), default=0, show_default=True)
@click.option("--method", "methods", multiple=True, help="Check only this method; may repeat.")
@_data
@_jobs
def verify(report: Path, dataset: str | None, repeat: int, methods: tuple[str, ...], jobs: int | None) -> None:
    """Recompute one repeat, with no cache, and compare it with REPORT [reports]."""
    from edlib.study.verify import compare_repeat

    summary, differences = compare_repeat(report, dataset, repeat, methods, jobs)
    if differences:
        raise click.ClickException("\n".join([summary, *differences]))
    click.echo(summary)


@main.command()
@click.option("--clear", is_flag=True, help="Delete every entry.")
def cache(clear: bool) -> None:
    """Show the cache's place and size, or clear it."""
    from edlib.study.engine.cache import Cache

    store = Cache.default()
    files = store.files()
    size = sum(file.stat().st_size for file in files)
    for file in files if clear else ():
        file.unlink(missing_ok=True)
    state = " cleared" if clear else f", of at most {store.limit / 1e9:g} GB"
    click.echo(f"{store.folder}: {len(files):,} entries, {size / 1e6:,.1f} MB{state}")
