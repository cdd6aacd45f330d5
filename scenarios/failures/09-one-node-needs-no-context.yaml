# A job on one node uses no hardware context, so it may have more ranks than they allow.
backend: emu
cluster:
  preset: opa-100
  nodes: 2
  node: {adapters: [{name: hfi1_0, contexts: 2}]}
job:
  ranks_per_node: 17
  hosts: node0  # cause
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  transports: [{between: [0, 16], is: psm2}]
  metrics: [{verified: true}]
