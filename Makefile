GO      ?= go
PREFIX  ?= /usr/local
DIST    ?= dist
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

# The real backends load their libraries at run time, so building them takes
# only cgo and the headers. Set TAGS to choose them yourself.
CGO := $(filter 1,$(shell $(GO) env CGO_ENABLED))
PMIX_CFLAGS := $(shell pkg-config --cflags pmix 2>/dev/null)
found = $(if $(CGO),$(shell $(shell $(GO) env CC) $(CGO_CPPFLAGS) $(3) -E -include $(2) -x c /dev/null >/dev/null 2>&1 && echo $(1)))
ifeq ($(origin TAGS),undefined)
TAGS := $(strip $(call found,verbs,infiniband/verbs.h) $(call found,psm2,psm2.h) $(call found,pmix,pmix.h,$(PMIX_CFLAGS)))
endif

# Every target, and each go command that a test starts, compiles with the same flags, so that they share
# what is compiled. Only build follows the profile, which makes every package compile a second time.
comma := ,
export GOFLAGS := $(shell $(GO) env GOFLAGS) -trimpath -pgo=off -tags=$(subst $() ,$(comma),$(strip $(TAGS)))
# make lint runs vet. RAPID_SEED=0 draws fresh cases for the property tests.
GO_TEST = $(GO) test -vet=off -timeout 30m
export RAPID_SEED ?= 1

ARCHIVE  = simrun-$(or $(VERSION),dev)-$(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)
ROOT     = $(DESTDIR)$(PREFIX)

.PHONY: build dropin test test-race test-devices test-accuracy vet lint bench profile generate auto-table install dist clean

build: dropin
	$(GO) build -pgo=auto -ldflags '-X $(shell $(GO) list -m)/cmd/simrun/app.release=$(VERSION)' -o bin/simrun ./cmd/simrun

# The libraries that `simrun exec` and `simrun mpirun` give to programs. They need no cgo.
dropin:
	GOOS= GOARCH= CC='$(CC)' $(GO) run ./dropin/internal/make bin $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

# Needs no root, device or outside program.
test:
	$(GO_TEST) ./...

# The packages whose code or tests start goroutines or synchronise, and those that run whole jobs on several threads.
# The manual's tests only repeat what the scripts do.
CONCURRENT = $(sort ./internal/launch/ ./scenarios/failures/ ./runtime/coll/ \
	$(dir $(shell grep -rlE --include='*.go' '^\s*go [a-zA-Z]|\.Go\b|sync(\.(RW)?Mutex|/atomic)' .)))
test-race:
	$(GO_TEST) -race -skip 'Docs|GoExamples' $(CONCURRENT)

# Only the tests of real devices, launchers or outside programs, and one package
# at a time, as they compete for cores and ports.
DEVICE_TESTS = $(shell grep -rlE --include='*_test.go' '^//go:build.*\bdevices\b' .)
test-devices:
	$(GO_TEST) -p 1 -tags '$(TAGS) devices' $(sort $(dir $(DEVICE_TESTS))) \
		-run "^($$(sed -nE 's/^func (Test[A-Za-z0-9_]*)\(t .*/\1/p' $(DEVICE_TESTS) | paste -sd'|'))$$"

# The fits and searches that internal/slowtest keeps out of make test, and wider draws of some properties.
SLOW_TESTS = $(shell grep -rlF --include='*_test.go' 'slowtest.' .)
test-accuracy:
	SIMRUN_SLOW=1 $(GO_TEST) $(sort $(dir $(SLOW_TESTS))) \
		-run "^($$(awk -F'[ (]' '/^func /{name=$$2} /slowtest\./{print name}' $(SLOW_TESTS) | sort -u | paste -sd'|'))$$"
	$(GO_TEST) -run AgreeOnDrawn ./internal/launch -draws 150
	$(GO_TEST) -run 'SpanDoesNotDependOnIterations|SizesAloneTakeAsLongAsData' ./internal/launch -times.draws 60

vet:
	$(GO) vet -tags '$(TAGS) devices' ./...

# The linter's cache and cgo's output name files by their full paths, so checkouts can share neither.
# The include path makes Go's cache keep the latter apart.
lint:
	CGO_CPPFLAGS='$(CGO_CPPFLAGS) -I$(CURDIR)' GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' golangci-lint run --build-tags '$(TAGS) devices'

# For example: make bench LOGGOPSIM=~/LogGOPSim BENCH='-rows 4k,64k -repeats 3'
bench: build
	$(GO) run ./internal/bench -simrun bin/simrun -loggopsim '$(LOGGOPSIM)' $(BENCH)

# The profile that guides the compiler in cmd/simrun. A stale one only gains less.
profile:
	$(GO) test -o /dev/null -run '^$$' -bench 'Speed/(speed-4k|speed-64k|radix-sweep)' -cpu 1 -benchtime 10s \
		-cpuprofile cmd/simrun/default.pgo ./internal/launch

generate:
	$(GO) generate ./...

# The table behind the algorithm auto. Derive it again when the model's times have moved.
auto-table:
	$(GO) run ./internal/study/tune/autotable

install: build
	install -D -m 755 bin/simrun '$(ROOT)/bin/simrun'
	find bin -name 'lib*.so*' -printf '%P\n' | while read -r library; do install -D -m 644 "bin/$$library" "$(ROOT)/lib/simrun/$$library"; done
	install -d '$(ROOT)/share/doc/simrun' '$(ROOT)/share/simrun/scenarios'
	cp -R docs examples $(wildcard README.md CHANGELOG.md LICENSE) '$(ROOT)/share/doc/simrun'
	install -m 644 scenarios/*.yaml '$(ROOT)/share/simrun/scenarios'
	install -D -m 644 -t '$(ROOT)/share/simrun/scenarios/failures' scenarios/failures/*.yaml
	bin/simrun completion bash | install -D -m 644 /dev/stdin '$(ROOT)/share/bash-completion/completions/simrun'
	bin/simrun completion zsh | install -D -m 644 /dev/stdin '$(ROOT)/share/zsh/site-functions/_simrun'
	bin/simrun completion fish | install -D -m 644 /dev/stdin '$(ROOT)/share/fish/vendor_completions.d/simrun.fish'

# The archive is an installed tree: unpack it anywhere.
dist:
	rm -rf '$(DIST)/$(ARCHIVE)'
	$(MAKE) install DESTDIR='$(DIST)/' PREFIX='$(ARCHIVE)'
	tar -C '$(DIST)' --owner=0 --group=0 -czf '$(DIST)/$(ARCHIVE).tar.gz' '$(ARCHIVE)'
	rm -rf '$(DIST)/$(ARCHIVE)'

clean:
	rm -rf bin dist .cache
