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
	cache.keep(schedule)
	return schedule, nil
}

// ProvideSchedule makes a goal step that names the schedule's File replay it from
// memory. The other scenarios of the document see it too.
func (s *Scenario) ProvideSchedule(schedule *goal.Schedule) {
	if s.schedules == nil {
		s.schedules = new(scheduleCache)
	}
	s.schedules.mu.Lock()
	defer s.schedules.mu.Unlock()
	s.schedules.keep(schedule)
}

func (c *scheduleCache) keep(schedule *goal.Schedule) {
	if c.byFile == nil {
		c.byFile = map[string]*goal.Schedule{}
	}
	c.byFile[schedule.File] = schedule
}
