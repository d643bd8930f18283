# The committed study in reports/: the paper's whole protocol, our ED+, and the pages that interpret them.
datasets: [herlev, pbc, hep2-sim]
methods: [kmeans, kmeans++, pooled, ed-m, ed-c, ed-mrs, scspm, ed-plus]
k_max: 350
solver: fast # the committed study used it; the default, auto, gives other dictionaries at small k
repeats: 20
seed: 0 # ED+ was developed on seed 1000
pages: [audit, lesson, ed-plus, speed] # the last two use the `deep` and `peers` extras
real_images: false # the real cells are other people's, so committed pages show none
