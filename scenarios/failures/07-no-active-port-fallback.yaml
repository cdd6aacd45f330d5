# No Omni-Path port is active. The job names its fallback to InfiniBand.
backend: emu
cluster:
  preset: opa-100
  nodes: 2
  node:
    adapters:
      - name: hfi1_0
        ports: [{state: down}]  # cause
      - name: mlx5_0
job: {ranks_per_node: 2}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  warnings: ["psm2 declined: node0, node1: no Omni-Path port is active", using shm and verbs]
  transports: [{between: [0, 2], is: verbs}]
