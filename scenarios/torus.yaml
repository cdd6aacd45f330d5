# Which allgather suits a 4 x 4 x 8 torus?
#
# A ring talks only to the next rank, which is a hop or a few away. The logarithmic
# algorithms need fewer rounds, but their long routes share cables.
cluster:
  preset: ib-fdr
  nodes: 128
  topology: {kind: torus, dims: [4, 4, 8]}
job: {ranks_per_node: 1}
workload:
  - {op: allgather, bytes: [8, 64KiB], data: none}
sweep:
  workload.0.algorithm: [ring, neighbor, bruck, recursive_doubling]
