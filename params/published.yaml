# The committed study in reports/: the paper's whole protocol, our ED+, and the pages that interpret them.
# docs/analysis.md says how the results are judged. The simulated cells are here so that `edlib verify` needs no download.
datasets: [herlev, pbc, mitocheck, tcell, breastmnist, pneumoniamnist, hep2-sim]
methods: [kmeans, kmeans++, pooled, ed-m, ed-c, ed-mrs, scspm, ed-plus]
k_max: 350
repeats: 20
seed: 0 # ED+ was developed on seed 1000
pages: [audit, ed-plus, speed, lesson, homework] # ed-plus and speed use the `deep` and `peers` extras
method_pages: [ed-m] # these two keep the folder small; every result is still in trials.npz
predictions_csv: false
real_images: licensed # only the sets whose licence allows it
