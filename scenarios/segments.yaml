# Which segment size carries a 4 MiB broadcast fastest?
#
# A rank forwards each segment while it receives the next. Small segments fill the
# pipeline sooner, but each one costs a message. 4MiB is the whole buffer.
cluster: {preset: ib-edr, nodes: 32}
job: {ranks_per_node: 1}
workload:
  - {op: bcast, bytes: 4MiB, data: none}        # sizes only
sweep:
  workload.0.algorithm: [pipeline, binary_tree, binomial]
  workload.0.segment: [4KiB, 16KiB, 64KiB, 256KiB, 1MiB, 4MiB]
