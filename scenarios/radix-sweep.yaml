# Which fan-in and fan-out radix suit a barrier on 128 nodes of 24 cores?
#
# A hierarchical barrier climbs a tree in each socket, each node and the network,
# and comes down another. A wider tree is shallower, but each parent then serves
# more children one after another.
cluster:
  preset: ib-edr
  nodes: 128
  node: {sockets: 2, cores_per_socket: 12}
  topology: {kind: fat-tree, down: [16, 8]}     # 8 leaves of 16 nodes, no taper
workload:
  - {op: barrier, algorithm: hierarchical, iterations: 3}
sweep:                                          # two keys print a grid
  coll.radix_fanin: [2, 3, 4, 8, 16, 128]
  coll.radix_fanout: [2, 3, 4, 8, 16, 128]
