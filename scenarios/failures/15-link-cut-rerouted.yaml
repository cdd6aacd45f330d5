# A cable between switches is cut, and routes go round it within the retry budget.
backend: emu
cluster:
  nodes: 4
  topology: {kind: fat-tree, down: [2, 2]}
job: {ranks_per_node: 1}
workload:
  - {op: alltoall, bytes: 256KiB}
faults:
  - {kind: link_down, link: "leaf0:3", at: 40us, reroute_after: 100ms}  # cause
expect:
  metrics: [{verified: true, span_us: 100000..140000}]
  links: [{from: "leaf0:3", dropped: "> 0"}]
