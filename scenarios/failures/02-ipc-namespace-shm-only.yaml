# One rank is in a container with its own IPC namespace, and only shared memory is allowed.
backend: emu
cluster: {nodes: 1}
job:
  ranks: 2
  containers: [{ranks: 1, ipc_ns: private}]  # cause
params: {transports: [self, shm]}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: [no transport joins, rank 0 is in IPC namespace, rank 1 in IPC namespace]
