package scenario

import (
	"errors"
	"os"
	"strconv"
	"sync"

	"github.com/simrun/simrun/internal/scenario/goal"
)

// scheduleCache lets all the points of a document share one reading of each GOAL file.
type scheduleCache struct {
	mu     sync.Mutex
	byFile map[string]*goal.Schedule
}

// Schedule returns what a goal step replays. A fault in the file is an [*Error].
func (s *Scenario) Schedule(step int) (*goal.Schedule, error) {
	cache, name := s.schedules, s.Workload[step].File
	if cache == nil {
		cache = new(scheduleCache)
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if schedule := cache.byFile[name]; schedule != nil {
		return schedule, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, s.Errorf("workload."+strconv.Itoa(step)+".file", "%v", err)
	}
	schedule, err := goal.Parse(name, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if cache.byFile == nil {
		cache.byFile = map[string]*goal.Schedule{}
	}
	cache.byFile[name] = schedule
	return schedule, nil
}
