# Far more completions than the queue has entries. The runtime posts no more than it holds.
backend: emu
cluster:
  nodes: 8
  node: {adapters: [{name: mlx5_0, max_cqe: 32}]}  # cause
job: {ranks_per_node: 1}
workload:
  - {op: alltoall, bytes: [8, 32KiB], algorithm: linear, iterations: 20, sync: none}
expect:
  metrics: [{verified: true}]
  counters: {verbs.srq_buffers: "<= 256"}
