# The adapter that the user names is listed on one node, but does not open.
backend: emu
cluster:
  nodes: 2
  node: {adapters: [{name: mlx5_0}, {name: mlx5_1}]}
  overrides: [{nodes: 1, adapters: [{name: mlx5_0, openable: false}, {name: mlx5_1}]}]  # cause
job: {ranks_per_node: 1}
params: {verbs.hca: mlx5_0}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: ["node1: MV2_IBA_HCA (verbs.hca) names mlx5_0, which does not open"]
