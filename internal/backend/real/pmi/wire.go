package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// wire speaks PMI-1: a line of key=value words for each request, and one in reply.
type wire struct {
	conn       io.ReadWriteCloser
	lines      *bufio.Scanner
	rank, size int
	space      string // the job's key-value space
}

func connectWire() (Client, error) {
	var numbers [3]int
	for i, name := range []string{"PMI_FD", "PMI_RANK", "PMI_SIZE"} {
		n, err := strconv.ParseUint(os.Getenv(name), 10, 31)
		if err != nil {
			return nil, fmt.Errorf("the launcher set %s to %q, which is no count", name, os.Getenv(name))
		}
		numbers[i] = int(n)
	}
	// A script between the launcher and this process may have closed it, and the number been reused.
	if _, err := unix.GetsockoptInt(numbers[0], unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return nil, fmt.Errorf("PMI_FD=%d is not the launcher's socket: %w", numbers[0], err)
	}
	return newWire(os.NewFile(uintptr(numbers[0]), "PMI_FD")).greet(numbers[1], numbers[2])
}

// connectPort serves a launcher that listens at a port, as "mpiexec -pmi-port" does.
func connectPort() (Client, error) {
	conn, err := net.Dial("tcp", os.Getenv("PMI_PORT"))
	if err != nil {
		return nil, fmt.Errorf("cannot reach the launcher at PMI_PORT: %w", err)
	}
	return newWire(conn).introduce(os.Getenv("PMI_ID"))
}

func newWire(conn io.ReadWriteCloser) *wire { return &wire{conn: conn, lines: bufio.NewScanner(conn)} }

// introduce learns the rank and size that go with an id, and then greets.
func (w *wire) introduce(id string) (Client, error) {
	if _, err := w.ask("initack pmiid="+id, "initack", ""); err != nil {
		return nil, errors.Join(err, w.conn.Close())
	}
	var numbers [3]uint64
	for i, name := range []string{"size", "rank", "debug"} {
		text, err := w.receive("initack", "set", name)
		if err == nil {
			numbers[i], err = strconv.ParseUint(text, 10, 31)
		}
		if err != nil {
			return nil, errors.Join(err, w.conn.Close())
		}
	}
	return w.greet(int(numbers[1]), int(numbers[0]))
}

func (w *wire) greet(rank, size int) (Client, error) {
	if rank >= size {
		return nil, errors.Join(fmt.Errorf("the launcher's rank %d is not below its size %d", rank, size), w.conn.Close())
	}
	w.rank, w.size = rank, size
	_, err := w.ask("init pmi_version=1 pmi_subversion=1", "response_to_init", "")
	if err == nil {
		w.space, err = w.ask("get_my_kvsname", "my_kvsname", "kvsname")
	}
	if err != nil {
		return nil, errors.Join(err, w.conn.Close())
	}
	return w, nil
}

// ask makes a request and returns one field of its reply.
func (w *wire) ask(request, reply, field string) (string, error) {
	command, _, _ := strings.Cut(request, " ")
	if _, err := io.WriteString(w.conn, "cmd="+request+"\n"); err != nil {
		return "", fmt.Errorf("PMI-1 %s: %w", command, err)
	}
	return w.receive(command, reply, field)
}

// receive returns one field of the next line of a command's reply.
func (w *wire) receive(command, reply, field string) (string, error) {
	if !w.lines.Scan() {
		return "", errors.Join(fmt.Errorf("PMI-1 %s: the launcher gave no reply", command), w.lines.Err())
	}
	fields := map[string]string{"rc": "0", "": ""}
	for word := range strings.FieldsSeq(w.lines.Text()) {
		key, value, _ := strings.Cut(word, "=")
		fields[key] = value
	}
	value, ok := fields[field]
	if !ok || fields["cmd"] != reply || fields["rc"] != "0" {
		return "", fmt.Errorf("PMI-1 %s: the launcher replied %.200q", command, w.lines.Text())
	}
	return value, nil
}

func (w *wire) Rank() int { return w.rank }

func (w *wire) Size() int { return w.size }

// Put adds the rank to the key, as all ranks share one space.
func (w *wire) Put(key, value string) error {
	_, err := w.ask(fmt.Sprintf("put kvsname=%s key=%s-%d value=%s", w.space, key, w.rank, value), "put_result", "")
	return err
}

func (w *wire) Get(rank int, key string) (string, error) {
	return w.ask(fmt.Sprintf("get kvsname=%s key=%s-%d", w.space, key, rank), "get_result", "value")
}

func (w *wire) Fence() error {
	_, err := w.ask("barrier_in", "barrier_out", "")
	return err
}

func (w *wire) Close() error {
	_, err := w.ask("finalize", "finalize_ack", "")
	return errors.Join(err, w.conn.Close())
}
