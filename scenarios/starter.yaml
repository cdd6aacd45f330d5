# A scenario to start from: an allreduce and a barrier on 16 nodes.
# Only `cluster` and `workload` are needed. docs/reference.md lists every key.
version: 1
name: starter
seed: 1
backend: sim                  # sim (the model), emu (emulated devices) or real

cluster:
  preset: ib-edr              # ib-fdr, ib-edr, ib-hdr, ib-ndr, roce-100 or opa-100
  nodes: 16
  node: {sockets: 2, cores_per_socket: 16}
  topology: {kind: fat-tree, down: [8, 2]}      # 2 leaves of 8 nodes
  # link: {bandwidth: 100Gb/s, latency: 100ns}  # the preset gives these
  # noise: {jitter: 5%}

job:
  ranks_per_node: 8           # by default one per core
  map_by: core                # core, socket or node

params:
  coll.radix_fanin: 4         # every level of the hierarchy
  # coll.network.radix_fanout: 8    # one level: socket, node, switch or network

workload:
  - op: allreduce
    bytes: [8, 1KiB..16KiB]   # a range of sizes doubles
    algorithm: hierarchical   # by default auto
    iterations: 3
  - {op: barrier}

# One run for each combination. A key is a parameter or a path.
# sweep:
#   coll.radix_fanout: [2, 4, 8]
#   cluster.nodes: [4, 16]
