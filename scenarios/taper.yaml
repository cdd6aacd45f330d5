# What does a tapered fat tree cost an alltoall, and a ring?
#
# Four leaves have 16 nodes each. With 16 uplinks there is no taper, 8 make it 2:1,
# and 4 make it 4:1. Most of an alltoall leaves its leaf; little of a ring does.
cluster:
  preset: ib-edr
  nodes: 64
  topology: {kind: fat-tree, down: [16, 4]}
job: {ranks_per_node: 1}
workload:
  - {op: alltoall, algorithm: pairwise, bytes: 128KiB, data: none}
  - {op: allreduce, algorithm: ring, bytes: 8MiB, data: none}
sweep:
  cluster.topology.up: [16, 8, 4]
