# The devices exist, but no port is active, and the job has no other fabric.
backend: emu
cluster:
  nodes: 2
  node: {adapters: [{name: mlx5_0, ports: [{state: init}]}]}  # cause
job: {ranks_per_node: 4}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: "node0, node1: no device has a usable port (mlx5_0: port 1 is init"
