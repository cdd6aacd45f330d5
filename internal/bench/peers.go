package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

var (
	//go:embed peer/mpibench.c
	mpibenchSource []byte
	//go:embed peer/fat-tree.xml
	simGridPlatform []byte
)

// errMissing marks a peer that is not installed, which is no failure.
var errMissing = errors.New("missing")

func need(peer, remedy string, programs ...string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is %w: %s", peer, errMissing, remedy)
		}
	}
	return nil
}

// compile builds mpibench with an MPI compiler.
func (b *bench) compile(ctx context.Context, compiler string) (program string, err error) {
	source, program := filepath.Join(b.scratch, "mpibench.c"), filepath.Join(b.scratch, "mpibench-"+compiler)
	if err := os.WriteFile(source, mpibenchSource, 0o600); err != nil {
		return "", err
	}
	return program, execute(ctx, compiler, "-O2", source, "-o", program)
}

// simGrid does allreduces of 8 bytes, with the options that make SimGrid fastest at them.
func (b *bench) simGrid(ranks, allreduces int) side {
	return func(ctx context.Context) ([]contender, error) {
		if err := need("SimGrid", "install libsimgrid-dev", "smpicc", "smpirun"); err != nil {
			return nil, err
		}
		program, err := b.compile(ctx, "smpicc")
		var names []byte
		for node := range ranks {
			names = fmt.Appendf(names, "n%d\n", node)
		}
		hosts := filepath.Join(b.scratch, "hosts")
		platform := filepath.Join(b.scratch, "platform.xml")
		err = errors.Join(err, os.WriteFile(hosts, names, 0o600), os.WriteFile(platform, simGridPlatform, 0o600))
		return []contender{{name: "SimGrid", dir: b.scratch, argv: []string{
			"smpirun", "-no-privatize", "-np", strconv.Itoa(ranks), "-platform", platform, "-hostfile", hosts,
			"--cfg=smpi/simulate-computation:no", "--cfg=contexts/factory:raw", "--cfg=contexts/stack-size:64",
			"--cfg=contexts/guard-size:0", "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0",
			"--cfg=network/optim:Full", "--cfg=smpi/send-is-detached-thresh:0", "--cfg=smpi/allreduce:rdb",
			"--log=root.thres:error", program, "allreduce", "8", strconv.Itoa(allreduces),
		}}}, err
	}
}

func (b *bench) compileForOpenMPI(ctx context.Context) (program, launcher string, err error) {
	// These are Debian's names, which cannot be another MPI's.
	compiler, launcher := "mpicc.openmpi", "mpirun.openmpi"
	if _, err := exec.LookPath(launcher); err != nil {
		compiler, launcher = "mpicc", "mpirun"
	}
	if err := need("Open MPI", "install openmpi-bin and libopenmpi-dev", compiler, launcher); err != nil {
		return "", "", err
	}
	program, err = b.compile(ctx, compiler)
	return program, launcher, err
}

// openMPI runs two ranks over shared memory, with and without a single copy.
func (b *bench) openMPI(op string, bytes, iterations int) side {
	return func(ctx context.Context) ([]contender, error) {
		program, launcher, err := b.compileForOpenMPI(ctx)
		var ways []contender
		for _, mechanism := range []string{"none", "cma"} {
			ways = append(ways, contender{
				name: "Open MPI, single copy " + mechanism,
				argv: []string{
					launcher, "--allow-run-as-root", "-np", "2", "--bind-to", "core",
					"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
					"--mca", "btl_vader_single_copy_mechanism", mechanism,
					program, op, strconv.Itoa(bytes), strconv.Itoa(iterations), "warm",
				},
				micros: func(output []byte) (float64, error) { return strconv.ParseFloat(strings.TrimSpace(string(output)), 64) },
			})
		}
		return ways, err
	}
}

// logGOP times LogGOPSim's simulation alone: the schedule is made once, and cached.
func (b *bench) logGOP(pattern string, ranks, bytes int) side {
	return func(ctx context.Context) ([]contender, error) {
		tool := func(name string) string { return filepath.Join(b.logGOPSim, name) }
		err := need("LogGOPSim", "set LOGGOPSIM to the folder with LogGOPSim, txt2bin and schedgen",
			tool("LogGOPSim"), tool("txt2bin"), tool("schedgen"))
		if err != nil {
			return nil, err
		}
		schedule := filepath.Join(b.cache, fmt.Sprintf("%s-%d-%d.bin", pattern, ranks, bytes))
		ways := []contender{{name: "LogGOPSim", argv: []string{tool("LogGOPSim"), "--batchmode", "--filename", schedule}}}
		if _, err := os.Stat(schedule); err == nil {
			return ways, nil
		}
		fmt.Fprintln(os.Stderr, "generating", schedule)
		text, partial := schedule+".goal", schedule+".partial"
		err = os.MkdirAll(b.cache, 0o777)
		if err == nil {
			err = execute(ctx, tool("schedgen"), "--ptrn", pattern, "--commsize", strconv.Itoa(ranks),
				"--datasize", strconv.Itoa(bytes), "--filename", text)
		}
		if err == nil {
			err = execute(ctx, tool("txt2bin"), "-i", text, "-o", partial)
		}
		if err == nil {
			err = os.Rename(partial, schedule)
		}
		return ways, errors.Join(err, os.RemoveAll(text), os.RemoveAll(partial))
	}
}
