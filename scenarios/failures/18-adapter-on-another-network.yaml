# One node lists first a slower adapter, which is on the storage network.
backend: emu
cluster:
  nodes: 2
  overrides:
    - nodes: 1
      adapters:
        - name: mlx4_0
          ports: [{network: storage, bandwidth: 10Gb/s}]  # cause
        - name: mlx5_0
job: {ranks_per_node: 1}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  warnings: ["node1: skipped mlx4_0: port 1 is on a network that not every rank is on"]
  metrics: [{verified: true}]
  ports:
    - {port: "node1 mlx4_0:1", sent_messages: 0}
    - {port: "node1 mlx5_0:1", sent_bytes: ">= 128KiB"}
