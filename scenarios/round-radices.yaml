# How should an allreduce on 96 nodes be cut into rounds?
#
# 96 is no power of one radix, so a fixed radix leaves ranks over, which cost extra
# rounds. A list gives each round its own radix, and 4 x 4 x 6 is exactly 96.
cluster:
  preset: ib-edr
  nodes: 96
  topology: {kind: fat-tree, down: [16, 6]}
job: {ranks_per_node: 1}
workload:
  - {op: allreduce, algorithm: exchange, bytes: [8, 4KiB], iterations: 3}
sweep:
  workload.0.radix: [2, 4, [4, 4, 6], [8, 12], [2, 2, 2, 2, 2, 3]]
