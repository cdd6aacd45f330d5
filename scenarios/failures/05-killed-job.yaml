# A rank is killed while it shares segments. The job ends, and names it first.
# That the next job runs, and that two share no segment, takes real processes:
# see TestRealRanksDieWithTheirParent and TestRealJobsRunSideBySideAndCanBeCancelled in scenarios/launch.
backend: emu
cluster: {nodes: 2}
job: {ranks_per_node: 4}
workload:
  - {op: allreduce, bytes: 4KiB, iterations: 50}
faults:
  - {kind: kill, rank: 5, after: {sends: 20}}  # cause
expect:
  outcome: error
  error: rank 5 (node1) was killed at
  rank: 5
