# All seven methods on simulated HEp-2 cells, at a reduced size. It needs no download.
datasets: [hep2-sim]
k_max: 80
repeats: 3
atoms: 256
