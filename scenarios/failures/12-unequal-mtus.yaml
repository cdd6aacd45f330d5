# One adapter has an MTU of 2048 and the other 4096. Both use 2048, so a megabyte goes in
# 512 packets, each with a header of 42 bytes, and not in 256.
backend: emu
cluster:
  nodes: 2
  link: {header: 42}
  overrides: [{nodes: 1, adapters: [{name: mlx5_0, ports: [{mtu: 2048}]}]}]  # cause
job: {ranks_per_node: 1}
workload:
  - {op: bcast, bytes: 1MiB, algorithm: linear}
expect:
  metrics: [{verified: true}]
  ports: [{port: "node0 mlx5_0:1", sent_bytes: 1070080..1071000}]
