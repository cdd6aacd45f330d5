package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// A slurmJob is a job array, and the folder with its program, plan and logs.
type slurmJob struct{ name, folder string }

// slurm runs one of Slurm's commands, and returns its output.
func slurm(ctx context.Context, input, program string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("a job array needs Slurm, but %s is not in PATH", program)
	case err != nil:
		return "", fmt.Errorf("%s failed (%w): %s", program, err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// find returns the job's id while any of its tasks waits or runs, and else nothing.
func (j slurmJob) find(ctx context.Context) (string, error) {
	out, err := slurm(ctx, "", "squeue", "--noheader", "--all", "--format=%F", "--name="+j.name,
		"--user="+strconv.Itoa(os.Getuid()), "--states=pending,configuring,running,suspended,completing")
	id, _, _ := strings.Cut(out, "\n")
	return id, err
}

// submit returns the id of a new array. It is not interruptible, as a job whose
// id was lost could not be cancelled.
func (j slurmJob) submit(p taskPlan, array *Array, cores int) (string, error) {
	program, err := j.prepare(p)
	if err != nil {
		return "", err
	}
	script := "#!/bin/sh\nexport GOMAXPROCS=\"$SLURM_CPUS_ON_NODE\"\nexec " + words.Command(program, array.Args(j.folder)...) + "\n"
	args := append([]string{"--export=ALL", "--cpus-per-task=" + strconv.Itoa(max(cores, 1))}, array.Options...)
	// These come last, so that they win: gathering depends on them.
	args = append(args, "--parsable", "--job-name="+j.name, fmt.Sprintf("--array=0-%d", len(p.Shares)-1),
		"--output="+filepath.Join(strings.ReplaceAll(j.folder, "%", "%%"), "%a.log"))
	out, err := slurm(context.Background(), script, "sbatch", args...)
	if err != nil {
		return "", err
	}
	id, _, _ := strings.Cut(out[strings.LastIndexByte(out, '\n')+1:], ";")
	if _, err := strconv.Atoi(id); err != nil {
		return "", fmt.Errorf("sbatch gave no job id: %q", out)
	}
	return id, nil
}

// prepare fills the folder. The tasks run a copy of the program, because the
// original may be on a local disk, as with go run, or be rebuilt while they wait.
func (j slurmJob) prepare(p taskPlan) (program string, err error) {
	data, err := json.Marshal(p)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.RemoveAll(j.folder), os.MkdirAll(j.folder, 0o700)); err != nil {
		return "", err
	}
	program = filepath.Join(j.folder, filepath.Base(os.Args[0]))
	file, err := os.OpenFile(program, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return "", err
	}
	return program, errors.Join(copyProgram(file), file.Close(), os.WriteFile(filepath.Join(j.folder, planFile), data, 0o600))
}

// logTail points at a task's log, and quotes its end.
func (j slurmJob) logTail(task int) string {
	log := filepath.Join(j.folder, strconv.Itoa(task)+".log")
	data, err := os.ReadFile(log)
	if err != nil {
		return "it wrote no log: it never started, or its node cannot write to " + j.folder
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return log + " is empty: the task may have been killed"
	}
	return log + " ends: " + text[strings.LastIndexByte(text, '\n')+1:]
}
