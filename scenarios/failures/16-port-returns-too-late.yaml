# A port goes down, and returns after the last of 7 retries, which are 1 ms apart.
backend: emu
cluster: {nodes: 2}
job: {ranks_per_node: 1}
params: {verbs.timeout: 8, verbs.retry_count: 7}
workload:
  - {op: pingpong, bytes: 64KiB, iterations: 10}
faults:
  - {kind: port_down, node: 1, at: 20us, for: 8ms}  # cause
expect:
  outcome: error
  error: [RETRY_EXC_ERR, "port node1 mlx5_0:1 down since 20 µs"]
