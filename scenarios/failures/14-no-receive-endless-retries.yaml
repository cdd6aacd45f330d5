# A slow receiver runs out of posted receives. With a count of 7 its peer tries until there is one.
backend: emu
cluster: {nodes: 2}
job: {ranks_per_node: 1}
params:
  verbs.srq_size: 2  # cause
  verbs.srq_limit: 0
  verbs.rnr_retry: 7
workload:
  - {op: bandwidth, bytes: 8, window: 32}
faults:
  - {kind: slow, rank: 1, factor: 1000}
expect:
  metrics: [{verified: true}]
  counters: {verbs.not_ready: "> 0"}
