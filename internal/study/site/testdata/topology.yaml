# Keys are in the order that a script sorts them into.
- cluster_default: false
  flat: true
  topology: none
- block:
    block_sizes: [2]
    blocks:
      - {block: b1, nodes: "c[1-2]"}
  topology: racks
- cluster_default: true
  topology: network
  tree:
    switches:
      - switch: core
        children: edge[1-3]
      - switch: edge1
        nodes: c[1-2]
      - switch: edge2
        nodes: c3,c4,c5
      - switch: edge3
