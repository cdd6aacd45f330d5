# The user has set a completion queue larger than the device allows.
backend: emu
cluster:
  nodes: 2
  node: {adapters: [{name: mlx5_0, max_cqe: 16384}]}
job:
  ranks_per_node: 2
  env: {MV2_DEFAULT_MAX_CQ_SIZE: 40000}  # cause
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: [MV2_DEFAULT_MAX_CQ_SIZE, "is 40000, above max_cqe 16384 of mlx5_0: lower it"]
