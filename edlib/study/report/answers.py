"""The study's answers and discoveries in plain words, as Markdown. Every word of a verdict follows from the results."""

from edlib.study.analyses import audit, claims, variants
from edlib.study.analyses.claims import CONTRADICTED, INCONCLUSIVE, SUPPORTED
from edlib.study.report.show import literal
from edlib.study.results import Results
from edlib.study.statistics import across, gain, sign_test

_ANSWERS = {SUPPORTED: "Yes", INCONCLUSIVE: "The evidence is inconclusive", CONTRADICTED: "No, one does better"}


def answer(results: Results) -> str:
    """A point for the datasets together, and points for each of the paper's own."""
    if not {"ed-m", "kmeans++"} <= set(results.methods):
        return ""
    parts, points = results.by_dataset(real=True), []
    if not parts:
        return "**These images are simulated.** The results show the code at work, and are no evidence about the paper."
    own = [part for part in parts if part.datasets[0].name in claims.PAPER_GAINS]
    if len(parts) >= claims.FEWEST_DATASETS:
        verdict, by_rule = claims.many_beat_one(parts)
        mean, whose = by_rule["best K"], f", of which {len(parts) - len(own)} are not in the paper" * bool(own)
        points.append(
            f"**{_ANSWERS[verdict]}, across {mean.n} real datasets**{whose}. ED-M is ahead on {mean.wins}. On average"
            f" it gains {mean.text()} percentage points of accuracy; brackets give 95% intervals."
        )
    for part in own or parts[: 0 if points else None]:
        data, measured = part.datasets[0], gain(part, "ed-m", "kmeans++")
        where = f"the paper's own {literal(data.title)}" if own else literal(data.title)
        points.append(f"**On {where}, a gain is {claims.direction(measured)}:** {measured.text()} points.")
        if own:
            points[-1] += f" {size_of_the_gain(part)}"
    if own and all(part.datasets[0].name != "snphep2" for part in own):
        points.append("The paper's other dataset, SNPHEp-2, could not be obtained, so its claims there are untested.")
    return "".join(f"- {point}\n" for point in points)


def size_of_the_gain(part: Results) -> str:
    claimed, found = claims.PAPER_GAINS[part.datasets[0].name]["kmeans++"], claims.measures(part, "ed-m", "kmeans++")
    own, relative = found[claims.MEASURES[0]], found[claims.MEASURES[-1]]
    return (
        f"**The reported {claimed}% is {claims.size(own, claimed)}** in the paper's own measure of accuracy. Read as a"
        f" relative gain in ordinary accuracy, it is {claims.size(relative, claimed)}."
    )


def across_datasets(parts: list[Results]) -> str:
    verdict, by_rule = claims.many_beat_one(parts)
    mean = by_rule["best K"]
    text = (
        f"Each dataset counts once. The mean gain is {mean.text()} points with each method at its best K,"
        f" {by_rule['largest K'].text()} at the largest K, and {by_rule['validated K'].text()} with K chosen without"
        f" the test images. The claim must hold under all three, so it is **{verdict}**. ED-M is ahead on {mean.wins}"
        f" of {mean.n} datasets, for which the sign test gives p = {sign_test(mean):.2f}."
    )
    others = [part for part in parts if part.datasets[0].name not in claims.PAPER_GAINS]
    if claims.FEWEST_DATASETS <= len(others) < len(parts):
        text += f" Without the paper's data, the mean is {across(gain(p, 'ed-m', 'kmeans++') for p in others).text()}."
    return text


def few_dictionaries(results: Results) -> str:
    if not (losses := audit.sample_losses(results)):
        return ""
    if (n := audit.fewest_enough(results)) is None:
        n, start = max(losses), f"**A sample of {max(losses)} dictionaries is not yet enough.**"
    else:
        start = f"**A random {n} of ED-M's dictionaries are enough.**"
    return (
        f"{start} {_scope(results)}, they score {audit.overall(losses[n]).text()} points against all of them. The worst"
        f" dataset has {_signed(min(each.mean for each in losses[n]))}."
    )


def number_or_range(results: Results) -> str:
    number, spread = map(audit.overall, audit.number_and_range(results))
    headings = {
        (True, True): "Both the number of dictionaries and their range of sizes help.",
        (True, False): "What helps is having many dictionaries. Their range of sizes is not shown to.",
        (False, True): "What helps is the range of sizes. The number of dictionaries alone is not shown to.",
        (False, False): "Neither the number of dictionaries nor their range of sizes is shown to help on its own.",
    }
    return (
        f"**{headings[number.low > 0, spread.low > 0]}** {_scope(results)}, going from one dictionary to many of one"
        f" size gains {number.text()} points. Letting their sizes vary gains a further {spread.text()}."
    )


def ed_c_is_ed_m(results: Results) -> str:
    same = audit.ed_c_agreement(results)
    start = "ED-C is ED-M with another C." if same.mean() > 0.995 else "ED-C differs from ED-M more than algebra says."
    return (
        f"**{start}** C is the classifier's penalty for a training mistake. With it multiplied by the number of"
        f" dictionaries, ED-M agrees with ED-C on {same.sum():,} of {len(same):,} predictions."
    )


def scspm_lead(results: Results) -> str:
    datasets = results.variants[variants.OURS].datasets
    leads = [audit.scspm_leads(results, data.name) for data in datasets]
    by_layout = all(0 < each["own"].mean > 2 * each["neither"].mean for each in leads)
    start = "ScSPM's lead comes mostly from layout." if by_layout else "Layout does not explain a lead of ScSPM's."
    sentences = [
        f"On {literal(data.title)} its lead over thinned ED-M is {each['own'].text()} points with its pyramid, and"
        f" {each['neither'].text()} without."
        for data, each in zip(datasets, leads, strict=True)
    ]
    return f"**{start}** Only ScSPM notes where each patch lies, in a *pyramid* of regions. {' '.join(sentences)}"


def patch_size(results: Results) -> str:
    datasets = results.variants[variants.OURS].datasets
    found = [audit.from_larger_patches(results, data.name) for data in datasets]
    ours = [gain(results.of(data.name), "ed-m", "kmeans++") for data in datasets]
    larger = all(abs(each.mean) > abs(idea.mean) for (_, each), idea in zip(found, ours, strict=True))
    start = "The size of a patch moves accuracy more than the paper's idea does." if larger else "Patch size."
    gains = (f"{each.text()} points on {literal(d.title)}" for d, (_, each) in zip(datasets, found, strict=True))
    return f"**{start}** The paper does not give it. With {found[0][0]}, thinned ED-M gains {', and '.join(gains)}."


def _scope(results: Results) -> str:
    datasets = variants.judged(results.datasets)
    return (
        f"Over {len(datasets)} datasets"
        if len(datasets) >= claims.FEWEST_DATASETS
        else f"On {literal(datasets[0].title)}"
    )


def _signed(value: float) -> str:
    return f"{value:+z.1f}".replace("-", "−")
