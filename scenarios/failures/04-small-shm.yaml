# The shared-memory file system is too small.
backend: emu
cluster:
  nodes: 1
  node: {shm_size: 1MiB}  # cause
job: {ranks: 4}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: [/dev/shm/, are free, no space left on device, the 4 ranks that share it need]
