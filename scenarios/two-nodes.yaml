# Two nodes with one rank each: a server and a client for simrun exec.
#
#   simrun exec two-nodes -- ibv_rc_pingpong -p {port} : ibv_rc_pingpong -p {port} localhost
cluster: {preset: ib-edr, nodes: 2}
job: {ranks_per_node: 1}
workload:
  - {op: pingpong, bytes: [8, 4KiB, 1MiB], iterations: 100}
