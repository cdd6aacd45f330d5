# The kernel forbids one process to read another's memory. The data goes through the segment.
backend: emu
cluster:
  nodes: 1
  node: {single_copy: false}  # cause
job: {ranks: 4}
params: {coll.can_use_user_buffers: true}
workload:
  - {op: bcast, bytes: 1MiB}
  - {op: pingpong, bytes: 1MiB}
expect:
  warnings: [forbids single-copy transfers]
  metrics: [{verified: true}]
