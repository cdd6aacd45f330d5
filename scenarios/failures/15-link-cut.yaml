# A link is cut in the middle of a transfer, and stays down.
backend: emu
cluster:
  nodes: 8
  topology: {kind: fat-tree, down: [4, 2]}
job: {ranks_per_node: 1}
workload:
  - {op: pingpong, bytes: 1MiB, pairs: [[0, 6]]}
faults:
  - {kind: link_down, node: 6, at: 40us}  # cause
expect:
  outcome: error
  error: ["rank 6 (node6, mlx5_0:1) to rank 0: RETRY_EXC_ERR", "link leaf1:3 down since 40 µs"]
  rank: 6
  counters: {verbs.timeouts: 8}
