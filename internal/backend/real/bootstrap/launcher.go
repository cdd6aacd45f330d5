package bootstrap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/backend/real/pmi"
)

// Launched tells whether a launcher that [Join] knows, such as srun or mpirun, started this process as a rank.
func Launched() bool { return pmi.Offered() || slurmTasks() > 1 }

// CheckLauncher refuses to be one of several ranks of a launcher that gives them no way
// to meet, as each would run the whole job by itself.
func CheckLauncher() error {
	if Launched() {
		return nil
	}
	// What each variable is in a job of one rank.
	for _, v := range []struct {
		name  string
		alone int
	}{
		{"PMI_SIZE", 1}, {"OMPI_COMM_WORLD_SIZE", 1}, {"MV2_COMM_WORLD_SIZE", 1}, {"MPIRUN_NPROCS", 1}, {"MPI_LOCALNRANKS", 1},
		{"JSM_NAMESPACE_SIZE", 1}, {"FLUX_JOB_SIZE", 1}, {"PALS_LOCAL_SIZE", 1}, {"PALS_RANKID", 0}, {"ALPS_APP_PE", 0},
	} {
		if n, _ := strconv.Atoi(os.Getenv(v.name)); n > v.alone {
			return fmt.Errorf("%s=%d says that a launcher started several ranks, but it offers neither PMI-1 nor PMIx, so they cannot meet; "+
				"use srun --mpi=pmi2, or the mpiexec of MPICH or Open MPI", v.name, n)
		}
	}
	return nil
}

// slurmTasks is 0 in a batch script, which is no step of srun's.
func slurmTasks() int {
	n, _ := strconv.Atoi(os.Getenv("SLURM_STEP_NUM_TASKS"))
	return n
}

// Join connects the processes that a launcher has started, and is done with the
// launcher when it returns. Only rank 0 gets a coordinator. A process can join once,
// and from then on does not outlive the launcher.
func Join(ctx context.Context) (*Member, *Coordinator, error) {
	endWithLauncher()
	if !pmi.Offered() {
		return joinSlurmStep(ctx)
	}
	type joined struct {
		wireup
		err error
	}
	// A launcher's fence has no time-out, and waits for ever for a rank that has died.
	done := make(chan joined, 1)
	go func() {
		client, err := pmi.Connect()
		if err != nil {
			done <- joined{err: err}
			return
		}
		m, err := exchangeAddresses(client)
		done <- joined{m, errors.Join(err, client.Close())}
	}()
	select {
	case j := <-done:
		if j.err != nil {
			return nil, nil, j.err
		}
		return j.connect(ctx)
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("not every rank has reached the launcher (%w); one may have died, and srun --kill-on-bad-exit then ends the job at once", context.Cause(ctx))
	}
}

// exchangeAddresses has rank 0 listen, and tell the others where through the launcher.
func exchangeAddresses(c pmi.Client) (wireup, error) {
	m := wireup{rank: c.Rank(), size: c.Size(), network: "tcp"}
	if err := errors.Join(c.Put("simrun-net", networkIdentity()), c.Fence()); err != nil {
		return m, err
	}
	var listenErr error
	if m.rank == 0 {
		// The others are let through the fence even after a failure, to fail at once themselves.
		listenErr = m.listen(c)
		listenErr = errors.Join(listenErr, c.Put("simrun-coordinator", strings.Join(append([]string{m.greeting, m.password}, m.addresses...), ",")))
	}
	if err := errors.Join(listenErr, c.Fence()); err != nil || m.rank == 0 {
		return m, err
	}
	invitation, err := c.Get(0, "simrun-coordinator")
	if err != nil {
		return m, err
	}
	words := strings.Split(invitation, ",")
	if len(words) < 3 {
		return m, errors.New("rank 0 cannot listen for the other ranks")
	}
	m.greeting, m.password, m.addresses = words[0], words[1], words[2:]
	return m, nil
}

// networkIdentity is equal for processes that reach each other over loopback.
func networkIdentity() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, linkErr := os.Readlink("/proc/self/ns/net")
	if err != nil || linkErr != nil {
		return rand.Text()
	}
	return strings.TrimSpace(string(boot)) + namespace
}

// listen opens the coordinator's port, to other hosts only if some rank is on one.
func (m *wireup) listen(c pmi.Client) (err error) {
	address, own := "127.0.0.1:0", networkIdentity()
	for rank := 1; rank < m.size; rank++ {
		identity, err := c.Get(rank, "simrun-net")
		if err != nil {
			return err
		}
		if identity != own {
			address = ":0"
			break
		}
	}
	if m.listener, err = net.Listen("tcp", address); err != nil {
		return err
	}
	m.greeting, m.password = rand.Text(), rand.Text()
	_, port, _ := net.SplitHostPort(m.listener.Addr().String())
	m.addresses = []string{net.JoinHostPort("127.0.0.1", port)}
	if address != ":0" {
		return nil
	}
	const mostAddresses = 16 // so that they fit one value of the launcher's
	interfaces, err := net.InterfaceAddrs()
	for _, a := range interfaces {
		if ip, ok := a.(*net.IPNet); ok && ip.IP.IsGlobalUnicast() && len(m.addresses) < mostAddresses {
			m.addresses = append(m.addresses, net.JoinHostPort(ip.IP.String(), port))
		}
	}
	return err
}

// joinSlurmStep serves srun without an MPI plug-in, which gives ranks no way to talk.
// On one node they can meet at a socket named after the step.
func joinSlurmStep(ctx context.Context) (*Member, *Coordinator, error) {
	if nodes := os.Getenv("SLURM_STEP_NUM_NODES"); nodes != "1" {
		return nil, nil, fmt.Errorf("srun started ranks on %s nodes and gave them no way to meet: add --mpi=pmi2 or --mpi=pmix", nodes)
	}
	rank, _ := strconv.Atoi(os.Getenv("SLURM_PROCID"))
	name := fmt.Sprintf("@simrun-%d-%s.%s-%s", os.Getuid(), os.Getenv("SLURM_JOB_ID"), os.Getenv("SLURM_STEP_ID"), os.Getenv("SLURM_SRUN_COMM_PORT"))
	m := wireup{rank: rank, size: slurmTasks(), network: "unix", addresses: []string{name}}
	if rank == 0 {
		var err error
		if m.listener, err = net.Listen("unix", name); err != nil {
			return nil, nil, err
		}
	}
	return m.connect(ctx)
}
