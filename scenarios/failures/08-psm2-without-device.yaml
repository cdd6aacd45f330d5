# libpsm2 is installed on nodes that have no Omni-Path device. It is declined before
# it is started, which is when the real library would wait.
backend: emu
cluster:
  preset: opa-100
  nodes: 2
  node:
    psm2_version: 11.2.185
    adapters: [{name: mlx5_0}]  # cause
job: {ranks_per_node: 1}
params: {transports: [self, psm2]}
workload:
  - {op: allreduce, bytes: [8, 128KiB]}
expect:
  outcome: error
  error: "psm2: node0, node1: no Omni-Path device"
