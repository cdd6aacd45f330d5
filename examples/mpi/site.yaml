cluster: {preset: ib-edr, nodes: 4}
job: {ranks_per_node: 12}
