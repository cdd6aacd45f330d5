# How many cables should join each two groups of a dragonfly?
#
# The switches of a group are all cabled to each other, and so are the groups. Nearly
# all of an alltoall crosses the long cables between groups; a barrier needs no bandwidth.
cluster:
  preset: ib-hdr
  nodes: 72
  topology: {kind: dragonfly, groups: 9, switches_per_group: 4, nodes_per_switch: 2}
  link:
    tier_latency: [50ns, 500ns]     # cables inside a group, and between groups
job: {ranks_per_node: 1}
workload:
  - {op: alltoall, algorithm: pairwise, bytes: 64KiB, data: none}
  - {op: barrier, algorithm: dissemination}
sweep:
  cluster.topology.global_cables: [1, 2, 4, 8]
