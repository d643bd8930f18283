"""The main races of the speed notebook, measured afresh: python -m edlib.study.analyses.speed"""

import sys

import pandas as pd

from edlib.data import load_dataset
from edlib.errors import InputError
from edlib.study.analyses.speed import dictionaries, stages
from edlib.study.analyses.speed.harness import Rows, afresh, avx2_choices
from edlib.study.analyses.speed.inputs import prepare, sampled_ks
from edlib.study.machine import hardware
from edlib.study.params import load_params

_FAISS = "faiss, default"


def main() -> None:
    words: Rows = []
    kernels: Rows = []
    for name, study in (("herlev", "paper"), ("pbc", "paper"), ("hep2-sim", "demo")):
        params = load_params(study)
        try:
            inputs, ks = prepare(load_dataset(name), params), sampled_ks(params)
        except InputError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
            continue
        for avx2 in avx2_choices():
            case = {"dataset": name, "K": params.k_max, "held to AVX2": avx2}
            if study == "paper" and _FAISS in dictionaries.installed():
                (row,) = afresh(dictionaries.race, _FAISS, inputs.train, inputs.everything, ks, avx2=avx2)
                words.append(case | row | {"auto_lead": row["peer_seconds"] / row["auto_seconds"]})
            (row,) = afresh(stages.race_kernel, inputs.histograms, len(ks), avx2=avx2)
            kernels.append(case | {"filled": (inputs.histograms > 0).mean()} | row)
    print(hardware())
    for title, rows in (
        ("Dictionaries against faiss, at equal inertia", words),
        ("Eq. 2 against scikit-learn", kernels),
    ):
        print(f"\n{title}")
        if not rows:
            print("Not timed: this needs Herlev or PBC, and the `peers` extra.")
            continue
        table = pd.DataFrame(rows).assign(lead=lambda races: races.peer_seconds / races.edlib_seconds)
        print(table.drop(columns=["peer", "ks"], errors="ignore").to_string(index=False, float_format="{:.5g}".format))


if __name__ == "__main__":
    main()
