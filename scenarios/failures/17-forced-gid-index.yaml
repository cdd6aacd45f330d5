# The RoCE GID tables differ, and the user forces an index that suits only one node.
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
                - {type: roce_v2, subnet: 10.3.0.0/16}  # cause
                - {type: roce_v1, subnet: 10.1.0.0/16}  # cause
                - {type: roce_v2, subnet: 10.1.0.0/16}
job: {ranks_per_node: 1}
params: {verbs.gid_index: 0}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: [MV2_DEFAULT_GID_INDEX, "::ffff:10.1.0.1", "::ffff:10.3.0.2"]
