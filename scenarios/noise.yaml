# How does noise on each core slow a barrier as the job grows?
#
# Every core loses 1% of its time, but a barrier waits for the unluckiest. The same
# seed gives the same result; try another with --seed.
seed: 1
cluster:
  preset: ib-edr
  noise:
    jitter: 5%                                  # spread of each CPU cost
    interrupts: {every: 1ms, duration: 10us}    # the operating system
job: {ranks_per_node: 8}
workload:
  - {op: barrier, algorithm: dissemination, iterations: 100}
sweep:
  cluster.nodes: [2, 8, 32, 128]
