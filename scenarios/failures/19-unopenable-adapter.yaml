# An adapter is listed on one node but does not open. The ranks agree on the rail that is left.
backend: emu
cluster:
  nodes: 2
  node: {adapters: [{name: mlx5_0}, {name: mlx5_1}]}
  overrides: [{nodes: 1, adapters: [{name: mlx5_0, openable: false}, {name: mlx5_1}]}]  # cause
job: {ranks_per_node: 1}
params: {verbs.num_hcas: 2}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  warnings: ["node1: skipped mlx5_0: it does not open"]
  metrics: [{verified: true}]
  ports:
    - {port: "node0 mlx5_0:1", sent_messages: 0}
    - {port: "node0 mlx5_1:1", sent_bytes: ">= 128KiB"}
