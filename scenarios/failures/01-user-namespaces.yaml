# Ranks of one host pass the test for shared memory, but are in separate user namespaces
# and may not attach it. They use the network, and say why.
backend: emu
cluster: {nodes: 1}
job:
  ranks: 4
  containers: [{ranks: "2-3", user_ns: private}]  # cause
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  warnings: ["another user namespace: permission denied"]
  transports: [{between: [0, 1], is: shm}, {between: [2, 3], is: shm}, {between: [1, 2], is: verbs}]
  metrics: [{verified: true}]
