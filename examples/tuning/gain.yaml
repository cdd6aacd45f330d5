# What a tune gains over Open MPI's own choices. Run it with tune --for ompi-4.1 --confirm.
cluster: {preset: ib-edr, nodes: 8}
job: {ranks_per_node: 8}
workload:
  - {op: barrier}
  - {op: bcast, bytes: [8, 512, 8KiB, 128KiB, 1MiB], data: none}
  - {op: allreduce, bytes: [8, 512, 8KiB, 128KiB, 1MiB], type: float64, data: none}
