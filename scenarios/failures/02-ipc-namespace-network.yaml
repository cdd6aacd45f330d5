# One rank is in a container with its own IPC namespace. The job runs over the network.
backend: emu
cluster: {nodes: 1}
job:
  ranks: 2
  containers: [{ranks: 1, ipc_ns: private}]  # cause
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  transports: [{between: [0, 1], is: verbs}]
  metrics: [{verified: true}]
