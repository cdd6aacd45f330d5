# A port goes down, and returns before the last of 7 retries, which are 1 ms apart.
backend: emu
cluster: {nodes: 2}
job: {ranks_per_node: 1}
params: {verbs.timeout: 8, verbs.retry_count: 7}
workload:
  - {op: pingpong, bytes: 64KiB, iterations: 10}
faults:
  - {kind: port_down, node: 1, at: 20us, for: 7ms}  # cause
expect:
  metrics: [{verified: true}]
  counters: {verbs.resent: ">= 7"}
