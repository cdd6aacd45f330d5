# One node has a rank more than its hardware contexts allow.
backend: emu
cluster:
  preset: opa-100
  nodes: 2
  node: {adapters: [{name: hfi1_0, contexts: 2}]}
job:
  ranks_per_node:
    - 16
    - 17  # cause
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: "node1: 17 ranks need 3 hardware contexts, at 8 ranks to each, and 2 are available"
