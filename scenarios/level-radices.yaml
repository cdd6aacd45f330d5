# Should the network's tree be wider than the trees inside a node?
#
# coll.NAME sets every level, and coll.LEVEL.NAME one of socket, node, switch and
# network. Here the levels inside a node stay fixed while the network's vary.
cluster:
  preset: ib-hdr
  nodes: 64
  node: {sockets: 2, cores_per_socket: 16}
  topology: {kind: fat-tree, down: [16, 4]}
params:
  coll.radix_fanin: 4
  coll.socket.radix_fanout: 16      # a whole socket reads one flag
workload:
  - {op: allreduce, bytes: 8, algorithm: hierarchical, iterations: 3}
sweep:
  coll.network.radix_fanin: [2, 4, 8, 64]
  coll.network.radix_fanout: [2, 4, 8, 64]
