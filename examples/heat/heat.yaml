# Runs only in this folder's binary, which adds the program and the algorithm.
name: heat
cluster: {preset: ib-edr, nodes: 4}
job: {ranks_per_node: 4}

workload:
  - {op: program, name: heat, bytes: [1KiB, 64KiB]}   # each rank's cells
  - {op: bcast, algorithm: two_way, bytes: 1MiB, segment: 64KiB}
  - {op: bcast, algorithm: pipeline, bytes: 1MiB, segment: 64KiB}
