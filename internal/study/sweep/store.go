package sweep

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// An entry is a file named by its key. It holds the header, a gob, and the
// SHA-256 of both. The sum makes a torn entry a missing one, so writing needs
// neither a temporary file, which a kill would leave behind, nor an fsync.
const (
	entryHeader = "simrun result 1\n"
	// maxAge is how long the entries of an abandoned study stay.
	maxAge = 30 * 24 * time.Hour
)

// A key is the hash of a unit's input and of the program, in hexadecimal.
type key string

// storeName matches the names of entries and job arrays; nothing else in the folder is ever removed.
var storeName = regexp.MustCompile(`^(simrun-[0-9a-f]{16}|[0-9a-f]{64}\.result)$`)

// Store is a folder of finished units. Many processes may share one.
type Store struct {
	dir     string
	program []byte

	mu sync.Mutex
	// found counts the entries that other processes wrote.
	found int
	held  map[key]bool // the entries that this process wrote or read
	err   error        // the first failure to write
}

// OpenStore returns the store in dir, which is made when first needed. It removes stale entries.
func OpenStore(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	program := sha256.New()
	if err := copyProgram(program); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir) // A folder that cannot be used is reported when it is written to.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && storeName.MatchString(entry.Name()) && time.Since(info.ModTime()) > maxAge {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // The next run tries again.
		}
	}
	return &Store{dir: dir, program: program.Sum(nil), held: map[key]bool{}}, nil
}

func copyProgram(w io.Writer) error {
	// Unlike its path, this is still the running program after a rebuild.
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		path, err := os.Executable()
		if err != nil {
			return err
		}
		if file, err = os.Open(path); err != nil {
			return err
		}
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Kept returns how many of this study's units are on disk, and why others could not be written.
func (s *Store) Kept() (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held), s.err
}

// Found returns how many units were taken from the work of other processes.
func (s *Store) Found() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.found
}

// Discard removes this study's entries, and the folder if that empties it.
// Call it once the study's results are safely written.
func (s *Store) Discard() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k := range s.held {
		if err := os.Remove(s.path(k)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if info, err := os.Lstat(s.dir); err == nil && info.IsDir() && len(s.held) > 0 {
		_ = os.Remove(s.dir) // It fails, as it should, while other studies have entries.
	}
	clear(s.held)
	return nil
}

func (s *Store) key(input func(io.Writer) error) (key, error) {
	hash := sha256.New()
	hash.Write(s.program)
	err := input(hash)
	return key(hex.EncodeToString(hash.Sum(nil))), err
}

const entrySuffix = ".result"

func (s *Store) path(k key) string { return filepath.Join(s.dir, string(k)+entrySuffix) }

// list returns the keys that seem to be stored. Reading the folder also makes a
// network file system look again for what other hosts wrote.
func (s *Store) list() map[key]bool {
	entries, _ := os.ReadDir(s.dir) // No folder, no entries.
	stored := make(map[key]bool, len(entries))
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == entrySuffix {
			stored[key(name[:len(name)-len(entrySuffix)])] = true
		}
	}
	return stored
}

// get decodes an entry into the pointer value, and reports whether it was whole.
func (s *Store) get(k key, value any) bool {
	data, err := os.ReadFile(s.path(k))
	if err != nil || len(data) < sha256.Size {
		return false
	}
	data, sum := data[:len(data)-sha256.Size], [sha256.Size]byte(data[len(data)-sha256.Size:])
	body, known := bytes.CutPrefix(data, []byte(entryHeader))
	if !known || sha256.Sum256(data) != sum || gob.NewDecoder(bytes.NewReader(body)).Decode(value) != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.held[k] {
		s.held[k] = true
		s.found++
	}
	return true
}

// put writes an entry. A failure costs only the ability to resume, so it is left for Kept to report.
func (s *Store) put(k key, value any) {
	entry := bytes.NewBufferString(entryHeader)
	err := gob.NewEncoder(entry).Encode(value)
	if err == nil {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err == nil {
		sum := sha256.Sum256(entry.Bytes())
		entry.Write(sum[:])
		if err = os.WriteFile(s.path(k), entry.Bytes(), 0o600); err != nil {
			_ = os.Remove(s.path(k)) // What was written is of no use, and the disk may be full.
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.held[k] = true
	} else if s.err == nil {
		s.err = fmt.Errorf("finished runs could not be kept on disk: %w", err)
	}
}
