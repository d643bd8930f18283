"""How each method looks and reads in the reports."""

import re
from typing import NamedTuple


class Look(NamedTuple):
    title: str
    colour: str  # Okabe and Ito's colours, which colour-blind readers can tell apart
    line: str
    idea: str  # Markdown


LOOKS = {
    "kmeans": Look(
        "k-means",
        "#E69F00",
        "--",
        "Cluster the training descriptors into one dictionary of $K$ words, starting from $K$ descriptors picked"
        " uniformly at random. An image is the histogram of its descriptors' nearest words, and an SVM compares"
        " histograms by Eq. 1. This is the classic bag of features.",
    ),
    "kmeans++": Look(
        "k-means++",
        "#D55E00",
        "-",
        "One dictionary of $K$ words, as in plain k-means, but with starting words that are spread out: each is"
        " drawn with odds in proportion to its squared distance from those drawn before. An SVM compares the"
        " images' histograms by Eq. 1. The paper measures its gain against this baseline.",
    ),
    "pooled": Look(
        "pooled [11]",
        "#CC79A7",
        "-.",
        "Learn a dictionary for every $k$ up to $K$, and pour all their words into one. Each descriptor counts"
        " once, at its nearest word of all, so the histogram is long and mostly empty. This is our reading of the"
        " paper's reference [11], from what the paper says about it.",
    ),
    "ed-m": Look(
        "ED-M",
        "#0072B2",
        "-",
        "Do not choose $k$. Learn a dictionary for every $k$ up to $K$, give each image a histogram in each, and"
        " let the SVM use the mean of their kernels (Eq. 2). This is the paper's main proposal.",
    ),
    "ed-c": Look(
        "ED-C",
        "#56B4E9",
        "--",
        "Take ED-M's histograms, join them end to end, and apply Eq. 1 to the long vector. Eq. 1 is a sum over"
        " bins, so with $n$ dictionaries this kernel is $nM - (n - 1)$, where $M$ is ED-M's. To an SVM that is"
        " ED-M with its $C$ multiplied by $n$.",
    ),
    "ed-mrs": Look(
        "ED-MRS",
        "#009E73",
        "-.",
        "ED-M on a random sample of the values of $k$ up to $K$ (`mrs_fraction` of them), drawn anew for each"
        " split and each $K$. It is the paper's answer to the cost of ED-M.",
    ),
    "scspm": Look(
        "ScSPM",
        "#666666",
        ":",
        "In place of its nearest word, write each descriptor as a blend of a few *atoms*, by the lasso. Keep each"
        " atom's largest weight in the whole image, in its quarters and in its sixteenths, and classify those with"
        " a linear SVM (Yang et al. 2009). It has no $K$.",
    ),
    "one-k": Look(
        "one k (our control)",
        "#882255",
        ":",
        "As many dictionaries and words as ED-M, but all of one size and different only in their random seeds."
        " If this does as well as ED-M, it is the number of dictionaries that helps, and not the range of $k$.",
    ),
    "ed-plus": Look(
        "ED+ (ours)",
        "#000000",
        "-",
        "ED-M averages its kernel over sizes of dictionary. ED+ also averages over kinds of descriptor, so that it"
        " sees the stain, size and fine texture that grey SIFT ignores. It is our addition, not the paper's, and"
        " Herlev and PBC were used in developing it.",
    ),
}


def look(method: str) -> Look:
    """A method's entry in LOOKS, or a plain one."""
    return LOOKS.get(method, Look(method, "#332288", "-", ""))


def slug(name: str) -> str:
    """A name that is safe in a file's name and in a link.

    >>> slug("kmeans++"), slug("My cells <2>")
    ('kmeanspp', 'my-cells-2')
    """
    return re.sub(r"\W+", "-", name.lower().replace("+", "p")).strip("-")[:60] or "images"
