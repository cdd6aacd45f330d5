# The first port of one node is down, and the whole first adapter of another.
backend: emu
cluster:
  nodes: 2
  node: {adapters: [{name: mlx5_0, ports: [{}, {}]}, {name: mlx5_1}]}
  overrides:
    - {nodes: 0, adapters: [{name: mlx5_0, ports: [{state: down}, {}]}, {name: mlx5_1}]}  # cause
    - {nodes: 1, adapters: [{name: mlx5_0, ports: [{state: down}, {state: init}]}, {name: mlx5_1}]}  # cause
job: {ranks_per_node: 1}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  warnings: ["node0: skipped mlx5_0:1", "node1: skipped mlx5_0"]
  metrics: [{verified: true}]
  ports:
    - {port: "node0 mlx5_0:2", sent_bytes: ">= 128KiB"}
    - {port: "node1 mlx5_1:1", sent_bytes: ">= 128KiB"}
