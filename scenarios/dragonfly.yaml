# How do static and adaptive routes compare on a dragonfly?
#
# The switches of a group are all cabled to each other, and so are the groups. Adaptive
# routing picks the least busy of the minimal routes.
cluster:
  preset: ib-hdr
  nodes: 72
  topology: {kind: dragonfly, groups: 9, switches_per_group: 4, nodes_per_switch: 2, global_cables: 2}
  link:
    tier_latency: [50ns, 500ns]     # cables inside a group, and between groups
job: {ranks_per_node: 1}
workload:
  - {op: alltoall, algorithm: pairwise, bytes: 64KiB, data: none}
  - {op: barrier, algorithm: dissemination}
sweep:
  cluster.topology.routing: [static, adaptive]
