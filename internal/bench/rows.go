package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// A row is one piece of work, done by simrun and by a peer.
type row struct {
	name, work   string
	ours, theirs side
}

// A side prepares, outside the timing, one or more ways to do the work. The fastest counts.
type side func(context.Context) ([]contender, error)

func (b *bench) rows() []row {
	size := func(full, tiny int) int {
		if b.tiny {
			return tiny
		}
		return full
	}
	nodes4k := size(4096, 64)
	nodes64k := size(65536, 128)
	nodes1m := size(16384, 4)
	nodesAlltoall := size(512, 16)
	const ranksPerNode1m = 64
	const rounds = `
cluster: {preset: ib-edr, nodes: %d, topology: {kind: fat-tree, down: [64, 64]}}
job: {ranks_per_node: 1}
workload: [{op: allreduce, algorithm: recursive_doubling, bytes: 8, iterations: %d, sync: none, data: none}]
`
	speed4k := fmt.Sprintf(rounds, nodes4k, 10)
	speed64k := fmt.Sprintf(`
cluster: {preset: ib-edr, nodes: %d, topology: {kind: fat-tree, down: [32, 32, 64]}}
job: {ranks_per_node: 1}
workload: [{op: barrier, algorithm: dissemination, radix: 2}]`, nodes64k)
	speed1m := fmt.Sprintf(`
cluster:
  preset: ib-hdr
  nodes: %d
  node: {sockets: 2, cores_per_socket: %d}
  topology: {kind: fat-tree, down: [32, 16, 32]}
workload:
  - {op: barrier, algorithm: dissemination, radix: 2}
  - {op: allreduce, algorithm: hierarchical, bytes: 8, data: none}`, nodes1m, ranksPerNode1m/2)
	alltoall := fmt.Sprintf(`
cluster: {preset: ib-edr, nodes: %d, topology: {kind: fat-tree, down: [32, 16]}}
job: {ranks_per_node: 1}
workload: [{op: alltoall, algorithm: linear, bytes: 4KiB, data: none}]`, nodesAlltoall)

	emulated := fmt.Sprintf(rounds+"backend: emu", nodes4k, 30)
	faulty := fmt.Sprintf(rounds+"faults: [{kind: packet_loss, link: 'leaf0:65', rate: 5%%}, {kind: slow, rank: 1, factor: 2}]", nodes4k, 50)

	spread := func(nodes, iterations int, step string) side {
		return b.perMessage(iterations, fmt.Sprintf(`
cluster: {preset: ib-edr, nodes: %d, topology: {kind: fat-tree, down: [32, 32, %d]}}
job: {ranks_per_node: 1}
workload: [{%s, iterations: %d, sync: none}]`, nodes, nodes/1024+1, step, iterations))
	}
	const barrier, reduce, bcast = "op: barrier, algorithm: dissemination", "op: reduce, algorithm: binomial", "op: bcast, algorithm: binomial, data: none, bytes: "
	few := size(1000, 10)

	onHost := func(name, work, op string, bytes, iterations int) row {
		return row{name, "a program on real, 2 ranks: " + work, b.real(op, bytes, iterations), b.openMPI(op, bytes, iterations)}
	}
	ranks1m, many := nodes1m*ranksPerNode1m, size(200_000, 200)
	return []row{
		{"4k", fmt.Sprintf("10 allreduces, %d ranks", nodes4k), b.simulated(speed4k, 0), b.simGrid(nodes4k, 10)},
		{"64k", fmt.Sprintf("barrier, %d ranks", nodes64k), b.simulated(speed64k, 0), b.logGOP("dissemination", nodes64k, 1)},
		{"1m", fmt.Sprintf("barrier (simrun: and allreduce), %d ranks", ranks1m), b.simulated(speed1m, 0), b.logGOP("dissemination", ranks1m, 1)},
		{"4k-earlier", "the work of 4k", b.simulated(speed4k, 0), b.byEarlier(speed4k)},
		{"64k-earlier", "the work of 64k", b.simulated(speed64k, 0), b.byEarlier(speed64k)},
		{"1m-earlier", "the work of 1m", b.simulated(speed1m, 0), b.byEarlier(speed1m)},
		{"cores", "the work of 1m, on 2 cores", b.simulated(speed1m, 2), b.simulated(speed1m, 1)},
		{"emu-cores", fmt.Sprintf("30 allreduces on emu, %d ranks, on 2 cores", nodes4k), b.simulated(emulated, 2), b.simulated(emulated, 1)},
		{"fault-cores", fmt.Sprintf("50 allreduces with faults, %d ranks, on 2 cores", nodes4k), b.simulated(faulty, 2), b.simulated(faulty, 1)},
		{"alltoall", fmt.Sprintf("linear alltoall, 4 KiB, %d ranks", nodesAlltoall), b.simulated(alltoall, 0), b.logGOP("linear_alltoall", nodesAlltoall, 4096)},
		{"ranks", fmt.Sprintf("a message of a barrier, %d ranks against %d", 100*few, 10*few), spread(100*few, 4, barrier), spread(10*few, 40, barrier)},
		{"iterations", fmt.Sprintf("a message of %d reduces against %d", 5*few, few/2), spread(few, 5*few, reduce), spread(few, few/2, reduce)},
		{"bytes", "a message of a bcast, 1 GiB against 1 MiB", spread(few, 10, bcast+"1GiB"), spread(few, 100, bcast+"1MiB")},
		{"nodes", fmt.Sprintf("a message of a 1 MiB bcast, %d nodes against %d", 10*few, few), spread(10*few, 10, bcast+"1MiB"), spread(few, 100, bcast+"1MiB")},
		{"mpirun", fmt.Sprintf("an unmodified program, 100 allreduces, %d ranks", size(256, 4)), b.underMpirun(size(256, 4), 100), b.simGrid(size(256, 4), 100)},
		onHost("pingpong", "8 B ping-pong", "pingpong", 8, many),
		onHost("barrier", "barrier", "barrier", 0, many),
		onHost("allreduce", "8 B allreduce", "allreduce", 8, many),
		onHost("large", "1 MiB ping-pong", "pingpong", 1<<20, size(2000, 5)),
	}
}

func (b *bench) run(scenario string) (contender, error) {
	b.scenarios++
	file := filepath.Join(b.scratch, fmt.Sprintf("scenario-%d.yaml", b.scenarios))
	c := contender{name: "simrun", argv: []string{b.simrun, "run", file, "--format", "json"}}
	return c, os.WriteFile(file, []byte(scenario), 0o600)
}

// simulated times the whole process, on so many cores or, given 0, on all.
func (b *bench) simulated(scenario string, cores int) side {
	return func(context.Context) ([]contender, error) {
		c, err := b.run(scenario)
		if cores > 0 {
			c.name = fmt.Sprintf("simrun, GOMAXPROCS=%d", cores)
			c.env = []string{"GOMAXPROCS=" + strconv.Itoa(cores)}
		}
		return []contender{c}, err
	}
}

// byEarlier is simulated, by another version of simrun.
func (b *bench) byEarlier(scenario string) side {
	return func(context.Context) ([]contender, error) {
		if err := need("an earlier simrun", "name its program with -earlier", b.earlier); err != nil {
			return nil, err
		}
		c, err := b.run(scenario)
		c.name, c.argv[0] = "an earlier simrun", b.earlier
		return []contender{c}, err
	}
}

// underMpirun runs the peers' own program, on Open MPI with the algorithm that SimGrid is given.
func (b *bench) underMpirun(ranks, allreduces int) side {
	return func(ctx context.Context) ([]contender, error) {
		program, _, err := b.compileForOpenMPI(ctx)
		if err != nil {
			return nil, err
		}
		c, err := b.run(fmt.Sprintf(`
cluster: {preset: ib-edr, nodes: %d, topology: {kind: fat-tree, down: [64, 64]}}
job:
  ranks_per_node: 1
  compute: none
  env: {OMPI_MCA_coll_tuned_use_dynamic_rules: 1, OMPI_MCA_coll_tuned_allreduce_algorithm: recursive_doubling}
workload: [{op: mpirun, command: [%q, allreduce, 8, %d]}]`, ranks, program, allreduces))
		return []contender{c}, err
	}
}

// perMessage is simulated, divided by the messages of a scenario of one row.
func (b *bench) perMessage(iterations int, scenario string) side {
	return func(context.Context) ([]contender, error) {
		c, err := b.run(scenario)
		c.parts = func(output []byte) (float64, error) {
			row, err := onlyRow(output)
			return row.Messages * float64(iterations), err
		}
		return []contender{c}, err
	}
}

type resultRow struct {
	Avg      float64 `json:"avg_us"`
	Messages float64 `json:"messages"`
}

func onlyRow(output []byte) (resultRow, error) {
	var result struct{ Rows []resultRow }
	if err := json.Unmarshal(output, &result); err != nil || len(result.Rows) != 1 {
		return resultRow{}, fmt.Errorf("not a result of one row: %s", output)
	}
	return result.Rows[0], nil
}

// real takes the time per call of a program on this host. It is built as a user's would be.
func (b *bench) real(op string, bytes, calls int) side {
	return func(ctx context.Context) ([]contender, error) {
		c, err := b.run(fmt.Sprintf(`
backend: real
cluster: {preset: ib-edr, nodes: 1}
job: {ranks: 2}
workload: [{op: program, name: %s, bytes: %d, warmup: 1}]`, op, bytes))
		if err != nil {
			return nil, err
		}
		parts := calls
		if op == "pingpong" {
			parts *= 2
		}
		c.argv[0] = filepath.Join(b.scratch, "mpibench-simrun")
		c.env = []string{"MPIBENCH_CALLS=" + strconv.Itoa(calls)}
		c.micros = func(output []byte) (float64, error) {
			row, err := onlyRow(output)
			return row.Avg / float64(parts), err
		}
		return []contender{c}, execute(ctx, "go", "build", "-o", c.argv[0], "github.com/simrun/simrun/internal/bench/mpibench")
	}
}
