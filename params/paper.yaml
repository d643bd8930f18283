# The paper's whole protocol. docs/parameters.md lists every key, and says which choices are ours.
datasets: [herlev]
methods: [kmeans, kmeans++, pooled, ed-m, ed-c, ed-mrs, scspm]
k_max: 350 # a dictionary for every k in 2..350; Fig. 1 at K = 20, 30, … 350
repeats: 20
seed: 0
split: auto # Herlev: stratified random halves, drawn anew for each repeat
C: 1 # the paper names none
atoms: 1024
