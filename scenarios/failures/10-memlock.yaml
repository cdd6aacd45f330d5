# The locked-memory limit is 64 KiB, which the queues exceed before anything is registered.
backend: emu
cluster:
  nodes: 2
  node: {memlock: 64KiB}  # cause
job: {ranks_per_node: 2}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: [ibv_create_cq, "the locked-memory limit (memlock, ulimit -l) is 64 KiB"]
