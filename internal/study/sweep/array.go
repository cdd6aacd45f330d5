package sweep

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Array runs units as a Slurm job array. Each task is this same program with
// the same arguments: it comes to the same units, does its share, and leaves the
// results in the store, which every node must therefore see.
type Array struct {
	// Tasks is the most tasks to submit.
	Tasks int
	// Options are further arguments for sbatch.
	Options []string
	// Args returns the arguments that make this program repeat the study with Task set to folder.
	Args func(folder string) []string
	// Task is the array's folder within one of its tasks, and otherwise empty.
	Task string
}

// ErrTaskDone says that this process was a task of a job array, and has nothing more to do.
var ErrTaskDone = errors.New("the task's share is done")

// A taskPlan deals units to tasks. It is a file in the array's folder.
type taskPlan struct {
	Version int     `json:"version"`
	Shares  [][]key `json:"shares"`
}

const (
	planFile    = "plan.json"
	planVersion = 1
)

func readTaskPlan(folder string) (taskPlan, error) {
	var p taskPlan
	data, err := os.ReadFile(filepath.Join(folder, planFile))
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal(data, &p); err != nil || p.Version != planVersion {
		return p, fmt.Errorf("%s is not a plan of version %d", filepath.Join(folder, planFile), planVersion)
	}
	return p, nil
}

// serve does this task's share, if it is in this batch. Earlier batches were
// finished before the array was submitted.
func (b *batch[T]) serve(ctx context.Context, all []int) error {
	p, err := readTaskPlan(b.Array.Task)
	if err != nil {
		return err
	}
	task, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	if err != nil || task < 0 || task >= len(p.Shares) {
		return fmt.Errorf("SLURM_ARRAY_TASK_ID must be from 0 to %d", len(p.Shares)-1)
	}
	if filepath.Base(b.Array.Task) != b.jobName() {
		if len(b.load(all)) > 0 {
			return errors.New("the input differs from what was submitted: was a file changed since?")
		}
		return nil
	}
	if share := b.load(b.among(all, p.Shares[task])); len(share) > 0 {
		if err := b.run(ctx, share); err != nil {
			return err
		}
	}
	if _, err := b.Store.Kept(); err != nil {
		return err
	}
	return ErrTaskDone
}

// among returns those of units that are in share.
func (b *batch[T]) among(units []int, share []key) []int {
	wanted := make(map[key]bool, len(share))
	for _, k := range share {
		wanted[k] = true
	}
	return slices.DeleteFunc(slices.Clone(units), func(i int) bool { return !wanted[b.keys[i]] })
}

// jobName is the same whenever the same batch is submitted, which lets a command
// that was killed find its array again.
func (b *batch[T]) jobName() string {
	hash := sha256.New()
	fmt.Fprint(hash, b.Store.dir, b.keys)
	return fmt.Sprintf("simrun-%x", hash.Sum(nil)[:8])
}

// submit has Slurm run the pending units, and gathers their results.
func (b *batch[T]) submit(ctx context.Context, pending []int) error {
	job := slurmJob{name: b.jobName(), folder: filepath.Join(b.Store.dir, b.jobName())}
	id, err := job.find(ctx)
	if err != nil {
		return err
	}
	if id != "" {
		b.notef("waiting for Slurm job %s, which an earlier command submitted", id)
	} else {
		p := taskPlan{planVersion, make([][]key, min(b.Array.Tasks, len(pending)))}
		for n, i := range pending {
			p.Shares[n%len(p.Shares)] = append(p.Shares[n%len(p.Shares)], b.keys[i])
		}
		if id, err = job.submit(p, b.Array, b.Jobs); err != nil {
			return errors.Join(err, os.RemoveAll(job.folder))
		}
		b.notef("submitted %d runs as Slurm job %s, an array of %d", len(pending), id, len(p.Shares))
	}
	pending, err = b.gather(ctx, job, pending)
	if ctx.Err() != nil {
		b.notef("cancelling Slurm job %s", id)
		if _, err := slurm(context.WithoutCancel(ctx), "", "scancel", id); err != nil {
			b.notef("%v", err)
		}
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\nSlurm job %s goes on; repeat the command to gather it", err, id)
	}
	if len(pending) > 0 {
		return b.taskFailures(job, id, pending)
	}
	return os.RemoveAll(job.folder)
}

// gather loads results until the job has left the queue, and returns the units that never came.
func (b *batch[T]) gather(ctx context.Context, job slurmJob, pending []int) ([]int, error) {
	const longestPause, mostFailures = 15 * time.Second, 10
	bar := newProgress(b.Log, len(b.units), len(b.units)-len(pending))
	defer bar.clear()
	for pause, failures := 200*time.Millisecond, 0; ; pause = min(pause*5/4, longestPause) {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		// Asking before loading misses nothing that a task wrote as it ended.
		id, err := job.find(ctx)
		before := len(pending)
		pending = b.load(pending)
		bar.add(before - len(pending))
		// A busy controller times out now and then.
		failures++
		if err == nil {
			failures = 0
		}
		if ctx.Err() != nil || failures == mostFailures || err == nil && id == "" {
			return pending, err
		}
	}
}

// taskFailures names the tasks that left units undone.
func (b *batch[T]) taskFailures(job slurmJob, id string, missing []int) error {
	const mostNamed = 10
	p, err := readTaskPlan(job.folder)
	if err != nil {
		return err
	}
	var details, failed []string
	for task, share := range p.Shares {
		undone := b.among(missing, share)
		if len(undone) == 0 {
			continue
		}
		failed = append(failed, strconv.Itoa(task))
		if len(failed) <= mostNamed {
			details = append(details, fmt.Sprintf("  task %s_%d left %d of %d runs undone, first %s\n    %s",
				id, task, len(undone), len(share), b.units[undone[0]].Name, job.logTail(task)))
		}
	}
	return fmt.Errorf("%d of %d tasks of Slurm job %s failed (%s):\n%s",
		len(failed), len(p.Shares), id, strings.Join(failed, ","), strings.Join(details, "\n"))
}
