# The RoCE GID tables differ. Each node finds the one entry of the other's type and subnet,
# which is the marked one: without it the job fails.
backend: emu
cluster:
  preset: roce-100
  nodes: 2
  node:
    adapters:
      - name: mlx5_0
        ports: [{gids: [{type: roce_v2, subnet: 10.1.0.0/16}, {type: roce_v2, subnet: 10.2.0.0/16}]}]
  overrides:
    - nodes: 1
      adapters:
        - name: mlx5_0
          ports:
            - gids:
                - {type: roce_v2, subnet: 10.3.0.0/16}
                - {type: roce_v1, subnet: 10.1.0.0/16}
                - {type: roce_v2, subnet: 10.1.0.0/16}  # cause
job: {ranks_per_node: 1}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  transports: [{between: [0, 1], is: verbs}]
  metrics: [{verified: true}]
