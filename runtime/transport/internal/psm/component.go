package psm

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
)

const cudaVariable = "PSM2_CUDA"

// Config is what one rank starts PSM2 with.
type Config struct {
	Host     host.Host
	Load     hfi1.Loader
	Settings *Settings
	Key      hfi1.JobKey
	// LocalRank and LocalRanks place the rank on its node.
	LocalRank, LocalRanks int
	// StaysOnNode is the result of [StaysOnNode].
	StaysOnNode bool
	Warn        func(text string)
}

// Component is a rank's open endpoint.
type Component struct {
	host     host.Host
	settings *Settings
	defaults []string // the variables that Start set
	library  hfi1.Library
	endpoint hfi1.Endpoint
}

// Start initialises the library and opens the endpoint. If it fails, it has undone everything.
func Start(c *Config) (*Component, error) {
	p := &Component{host: c.Host, settings: c.Settings}
	if err := p.start(c); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Component) start(c *Config) error {
	if c.StaysOnNode {
		if _, err := p.setDefault(devicesVariable, "self,shm"); err != nil {
			return err
		}
	}
	if c.Settings.CUDA && p.hasNVIDIA() {
		set, err := p.setDefault(cudaVariable, "1")
		if err != nil {
			return err
		}
		if set {
			c.Warn("the nvidia module is loaded and " + cudaVariable + " was not set, so it is now 1; set it to 0 if all buffers are in host memory")
		}
	}
	lib, err := library(c.Load)
	if err != nil {
		return err
	}
	if _, err := lib.Init(); err != nil {
		return err
	}
	p.library = lib
	endpoint, err := lib.Open(hfi1.Options{
		Key: c.Key, LocalRank: c.LocalRank, LocalRanks: c.LocalRanks,
		EagerLimit: c.Settings.EagerLimit, ShmEagerLimit: c.Settings.ShmEagerLimit, ThreadSafe: c.Settings.ThreadSafe,
	})
	if err == nil {
		p.endpoint = endpoint
	}
	return err
}

func (p *Component) hasNVIDIA() bool {
	files, err := p.settings.files(p.host)
	if err == nil {
		_, err = fs.Stat(files, "sys/module/nvidia")
	}
	return err == nil
}

// setDefault sets a variable until Close, unless the user has.
func (p *Component) setDefault(name, value string) (set bool, err error) {
	if _, ok := p.host.LookupEnv(name); ok {
		return false, nil
	}
	if err := p.host.Setenv(name, value); err != nil {
		return false, err
	}
	p.defaults = append(p.defaults, name)
	return true, nil
}

// Address returns what the other ranks connect to.
func (p *Component) Address() hfi1.Address { return p.endpoint.Address() }

// Connect connects to every rank, and returns the queue that reaches them.
func (p *Component) Connect(all []hfi1.Address) (hfi1.Queue, error) {
	timeout := max(time.Duration(p.settings.ConnectTimeout/host.Nanosecond), time.Duration(len(all)/2)*time.Second)
	switch err := p.endpoint.Connect(all, timeout); {
	case errors.Is(err, hfi1.Timeout):
		return nil, fmt.Errorf("%w after %v, which %s sets: the peer is gone, or on another fabric", err, timeout, connectTimeout.Key)
	case err != nil:
		return nil, err
	}
	return p.endpoint.Queue(), nil
}

// Close undoes Start. It is safe twice.
func (p *Component) Close() error {
	var errs []error
	if p.endpoint != nil {
		errs = append(errs, p.endpoint.Close())
	}
	if p.library != nil {
		errs = append(errs, p.library.Finalize())
	}
	for _, name := range p.defaults {
		errs = append(errs, p.host.Unsetenv(name))
	}
	p.endpoint, p.library, p.defaults = nil, nil, nil
	return errors.Join(errs...)
}
