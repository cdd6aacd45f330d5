# Latency and bandwidth between two Omni-Path nodes, across PSM2's eager limit.
#
# Upstream's variables work in job.env. With --backend emu, the same ranks run
# the PSM2 transport on emulated hfi1 units.
cluster: {preset: opa-100, nodes: 2}
job:
  ranks_per_node: 1
  env: {PSM2_MQ_RNDV_HFI_THRESH: 32768}     # larger messages wait for their receive
workload:
  - {op: pingpong, bytes: [8, 8KiB..128KiB], iterations: 10}
  - {op: bandwidth, bytes: [8, 1MiB], window: 16}
