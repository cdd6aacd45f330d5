# A slow receiver runs out of posted receives, and its peer may not try again.
backend: emu
cluster: {nodes: 2}
job: {ranks_per_node: 1}
params:
  verbs.srq_size: 2  # cause
  verbs.srq_limit: 0
  verbs.rnr_retry: 0
workload:
  - {op: bandwidth, bytes: 8, window: 32}
faults:
  - {kind: slow, rank: 1, factor: 1000}
expect:
  outcome: error
  error: [RNR_RETRY_EXC_ERR, has no receive posted]
  rank: 0
