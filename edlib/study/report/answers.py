"""The study's answers and discoveries in plain words, as Markdown. Every word of a verdict follows from the results."""

from edlib.study.analyses import audit, claims, variants
from edlib.study.analyses.claims import CONTRADICTED, INCONCLUSIVE, SUPPORTED
from edlib.study.report.show import literal
from edlib.study.results import Results
from edlib.study.statistics import across, gain, sign_test

_ON_ALL = {
    SUPPORTED: "Many dictionaries do beat one",
    INCONCLUSIVE: "We cannot tell if many dictionaries beat one",
    CONTRADICTED: "One dictionary beats many",
}
_ON_ONE = {SUPPORTED: "ED-M is better", INCONCLUSIVE: "we cannot tell if ED-M is better", CONTRADICTED: "ED-M is worse"}


def answer(results: Results) -> str:
    """A point for the datasets together, and points for each of the paper's own."""
    if not {"ed-m", "kmeans++"} <= set(results.methods):
        return ""
    parts, points = results.by_dataset(real=True), []
    if not parts:
        return "**These images are simulated.** The results show the code at work, and are no evidence about the paper."
    own = [part for part in parts if claims.reported(part.datasets[0])]
    if len(parts) >= claims.FEWEST_DATASETS:
        verdict, by_rule = claims.many_beat_one(parts)
        mean, whose = by_rule["best K"], ", the paper's and others that we chose" * bool(own)
        points.append(
            f"**{_ON_ALL[verdict]}, across {mean.n} real datasets**{whose}. ED-M is ahead on {mean.wins} of the"
            f" {mean.n}. On average it gains {mean.text()} percentage points of accuracy; brackets give 95% intervals."
        )
    for part in own if points else parts:
        data, measured = part.datasets[0], gain(part, "ed-m", "kmeans++")
        where = "the paper's own " * bool(claims.reported(data)) + literal(data.title)
        points.append(f"**On {where}, {_ON_ONE[claims.direction(measured)]}:** it gains {measured.text()} points.")
        if claims.reported(data):
            points.append(size_of_the_gain(part))
    if len(parts) >= claims.FEWEST_DATASETS and "scspm" in results.methods:
        rival = across(gain(part, "ed-m", "scspm") for part in parts)
        points.append(
            f"The paper also says that ED-M beats sparse coding (ScSPM). It does so on {rival.wins} of the {rival.n}"
            f" datasets. Its mean gain is {rival.text()}, so that claim is **{claims.direction(rival)}**."
        )
    if own and all(part.datasets[0].name != "snphep2" for part in own):
        points.append("We could not obtain the paper's other dataset, SNPHEp-2.")
    return "".join(f"- {point}\n" for point in points)


def size_of_the_gain(part: Results) -> str:
    """The paper does not say how its percentage is meant, so no one reading gets the last word."""
    claimed, found = claims.reported(part.datasets[0])["kmeans++"], claims.measures(part, "ed-m", "kmeans++")
    own, _, points, relative = (claims.size(each, claimed) for each in found.values())
    return (
        f"**The reported {claimed}% is {points} if it means percentage points.** If it means {claimed}% of the"
        f" baseline's score, it is {relative}. In the unusual kind of accuracy that the paper defines, it is {own}."
    )


def across_datasets(parts: list[Results]) -> str:
    verdict, by_rule = claims.many_beat_one(parts)
    mean, gains = by_rule["best K"], [gain(part, "ed-m", "kmeans++") for part in parts]
    text = (
        f"Each dataset counts once, and K is the size of the largest dictionary. The mean gain is {mean.text()}"
        f" points with each method at its best K, {by_rule['largest K'].text()} at the largest K, and"
        f" {by_rule['validated K'].text()} with K chosen without the test images. The claim must hold under all"
        f" three, so it is **{verdict}**. ED-M is ahead on {mean.wins} of {mean.n} datasets, for which the sign test"
        f" gives p = {sign_test(gains):.2f}."
    )
    text += " That cruder test is inconclusive." * (sign_test(gains) >= claims.LEVEL)
    text += f" These datasets could detect a mean gain of {mean.detectable:.1f}."
    others = [part for part in parts if not claims.reported(part.datasets[0])]
    if claims.FEWEST_DATASETS <= len(others) < len(parts):
        text += f" Without the paper's data, the mean is {across(gain(p, 'ed-m', 'kmeans++') for p in others).text()}."
    return text


def few_dictionaries(results: Results) -> str:
    if not (losses := {n: audit.overall(some) for n, some in audit.sample_losses(results).items()}):
        return ""
    enough = next((n for n, loss in losses.items() if loss.mean > -audit.ENOUGH), None)
    n = enough or max(losses)
    outcome = "are enough" if enough else f"lose {-losses[n].mean:.1f} points"
    text = f"**A random {n} of ED-M's dictionaries {outcome}.**"
    text += f" {_scope(results)}, keeping only those changes accuracy by {losses[n].text()}."
    if not enough:
        text += " We had set the bar for “enough” at a loss of under half a point, and that misses it."
    if smaller := [f"{losses[size].text()} with {size}" for size in sorted(losses, reverse=True) if size < n][1:3]:
        text += f" The change is {' and '.join(smaller)}."
    return text


def number_or_range(results: Results) -> str:
    number, spread = map(audit.overall, audit.number_and_range(results))
    headings = {
        (True, True): "Both the number of dictionaries and their range of sizes help.",
        (True, False): "What helps is having many dictionaries. We find no clear gain from varying their sizes.",
        (False, True): "What helps is the range of sizes. We find no clear gain from their number alone.",
        (False, False): "We find no clear gain from the number of dictionaries alone, or from their sizes alone.",
    }
    return (
        f"**{headings[number.low > 0, spread.low > 0]}** {_scope(results)}, going from one dictionary to many of one"
        f" size gains {number.text()} points. Letting their sizes vary gains a further {spread.text()}."
    )


def ed_c_is_ed_m(results: Results) -> str:
    same = audit.ed_c_agreement(results)
    start = (
        "ED-C is just ED-M with a higher penalty for training mistakes."
        if same.mean() > 0.995
        else "ED-C differs from ED-M more than algebra says."
    )
    return (
        f"**{start}** That penalty is called C. With C multiplied by the number of"
        f" dictionaries, ED-M agrees with ED-C on {same.sum():,} of {len(same):,} predictions."
    )


def scspm_lead(results: Results) -> str:
    """Layout counts as the cause where the pyramid's gain is clear, and makes up over half of a clear lead."""
    explained, sentences = [], []
    for data in results.variants[variants.OURS].datasets:
        leads, pyramid = audit.scspm_leads(results, data.name), audit.from_the_pyramid(results, data.name)
        explained += [literal(data.title)] * (
            min(leads["own"].low, pyramid.low) > 0 and 2 * pyramid.mean > leads["own"].mean
        )
        sentences.append(
            f"On {literal(data.title)}, its lead over thinned ED-M is {leads['own'].text()} points with the pyramid and"
            f" {leads['neither'].text()} without."
        )
    start = (
        f"On {' and '.join(explained)}, ScSPM's lead comes mostly from layout."
        if explained
        else "No clear lead of ScSPM's can be put down to layout."
    )
    return f"**{start}** Only ScSPM notes where each patch lies, in a *pyramid* of regions. {' '.join(sentences)}"


def patch_size(results: Results) -> str:
    datasets = results.variants[variants.OURS].datasets
    found = {literal(data.title): audit.from_larger_patches(results, data.name) for data in datasets}
    helped = [title for title, each in found.items() if each.low > 0]
    start = (
        f"Larger patches help on {' and '.join(helped)}." if helped else "We find no clear gain from larger patches."
    )
    changes = ", and by ".join(f"{each.text()} points on {title}" for title, each in found.items())
    larger = variants.LARGEST_PATCHES
    return f"**{start}** The paper gives no size. Going to {larger} changes thinned ED-M's accuracy by {changes}."


def _scope(results: Results) -> str:
    datasets = variants.judged(results.datasets)
    return (
        f"Over {len(datasets)} datasets"
        if len(datasets) >= claims.FEWEST_DATASETS
        else f"On {literal(datasets[0].title)}"
    )
