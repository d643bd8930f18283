"""`edlib verify`: compute one repeat afresh, and compare it with a report's results.csv."""

from collections.abc import Sequence
from pathlib import Path

from edlib.errors import InputError
from edlib.methods.outside import short_name
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params, load_params
from edlib.study.protocol import draw_splits, load_datasets, load_methods
from edlib.study.trials_file import NAME, code_of, load_results, read_table

_SCORES = ["accuracy", "paper_accuracy", "balanced_accuracy"]


def compare_repeat(
    report: Path, dataset: str | None, repeat: int, methods: Sequence[str], n_jobs: int | None
) -> tuple[str, list[str]]:
    """A summary, and a line for each row that differs."""
    params = load_params(report / "params.yaml")
    if params.sweep:
        raise InputError(f"{report} is a sweep. Run the combination that you want to check as a study of its own")
    if repeat >= params.repeats:
        raise InputError(f"--repeat: got {repeat}. Allowed: 0 to {params.repeats - 1}")
    if not set(methods) <= set(params.methods):
        raise InputError(f"--method: got {', '.join(methods)}. Allowed: {', '.join(params.methods)}")
    data = load_datasets(params, [dataset or ("hep2-sim" if "hep2-sim" in params.datasets else params.datasets[0])])[0]
    params = params.but(methods=list(methods or params.methods))
    versions = {name: method.version for name, method in load_methods(params).items()}
    stored = read_table(report / "results.csv")
    try:
        stored = stored[(stored["repeat"] == repeat) & (stored["data_digest"] == data.digest[:12])]
        if stored["dataset"].nunique() > 1:  # the same pixels under two sets of labels
            stored = stored[stored["dataset"].str.lstrip("'") == data.name]
        stored = stored[stored["method"].isin(versions)]
        written_by = stored.get("method_version", 1)  # the first release had no such column
        redesigned = sorted(set(stored["method"][stored["method"].map(versions) != written_by]))
        stored = stored[["method", "k", *_SCORES]]
    except (KeyError, ValueError) as error:
        raise InputError(f"{report / 'results.csv'} is not as edlib wrote it: {error}") from None
    if stored.empty:
        raise InputError(f"{report / 'results.csv'} has no rows of repeat {repeat} for the images of {data.name}")

    note = f"{', '.join(redesigned)} was not compared: the report comes from another version of its algorithm"
    if (stored := stored[~stored["method"].isin(redesigned)]).empty:
        raise InputError(note)
    params = params.but(methods=[each for each in params.methods if short_name(each) not in redesigned])
    splits = [split for split in draw_splits(data, params) if split.repeat == repeat]
    fresh = Evaluator(Cache(None), n_jobs, show_progress=True).run(data, params, splits).rows
    both = stored.merge(fresh, "outer", on=["method", "k"], suffixes=("_stored", ""))
    differences = [
        f"  {row['method']}, k = {row['k']}: {score} {row[f'{score}_stored']:.6f} stored, {row[score]:.6f} now"
        for _, row in both.iterrows()
        for score in [s for s in _SCORES if not abs(row[s] - row[f"{s}_stored"]) < 1e-6][:1]
    ]
    agree = f"{len(both) - len(differences)} of {len(both)} rows agree with {report / 'results.csv'}"
    sentences = [f"{data.title}, repeat {repeat}: {agree}", f"Compared: {', '.join(fresh.method.unique())}"]
    if edited := _edited_since(report, params):
        sentences.append(f"The report comes from another version of the code or libraries of {', '.join(edited)}")
    return ". ".join(sentences + [note] * bool(redesigned)), differences


def _edited_since(report: Path, params: Params) -> list[str]:
    """The methods whose code is not the report's. That may or may not change their results."""
    if not (report / NAME).is_file():
        return []
    then = {trial.method: vars(trial.how)["code"] for trial in load_results(report).trials}
    return [name for name, method in load_methods(params).items() if then.get(name) != code_of(method)]
