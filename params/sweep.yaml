# Does ED-M's lead depend on the SVM's C, or on how densely patches are taken? Six runs on simulated cells.
# Runs that differ only in C share their descriptors and dictionaries.
datasets: [hep2-sim]
methods: [kmeans++, ed-m]
k_max: 60
repeats: 3
sweep:
  C: [0.1, 1, 10]
  step: [8, 16]
