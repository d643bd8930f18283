# The paper's protocol on SNPHEp-2, for people who hold the data. It has not been run on the real set.
# It reads snphep2/manifest.csv in the data folder: see docs/data.md.
datasets: [snphep2]
split: fixed # the paper's Split-50-1, so repeats differ only in their dictionaries
k_max: 350
repeats: 20
