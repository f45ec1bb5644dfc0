PYTHON    ?= python3
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
TOOL      := go tool -modfile=tools.mod
VERSION   := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/cli/cli.go)

# Property tests draw the same cases on every run. Pass another seed to look further.
export RAPID_SEED ?= 1
export PERTURB_TEST_PYTHON := $(CURDIR)/.venv/bin/python

.PHONY: build test race fuzz lint generate check-generated bench dist

build:
	go build -o bin/ ./cmd/...

test: build .venv/installed
	PERTURB_TEST_BIN=$(CURDIR)/bin go test -count=1 -timeout=40m ./...
	PERTURB_TEST_BIN=$(CURDIR)/bin .venv/bin/python -m pytest -q python

# The second half runs the commands themselves under the detector. A daemon that
# found a race would just be restarted, so the reports go to files.
race: .venv/installed
	go test -race -short -count=1 -timeout=40m $$(go list ./... | grep -v /e2e)
	rm -rf bin/race && go build -race -o bin/race/ ./cmd/...
	GORACE="log_path=$(CURDIR)/bin/race/report atexit_sleep_ms=0" PERTURB_TEST_BIN=$(CURDIR)/bin/race \
		go test -count=1 -timeout=40m -run 'TestLanesAndDaemons|TestASweepEnds|TestResumeAfter' ./e2e
	! cat bin/race/report.* 2>/dev/null

fuzz:
	go test -run '^$$' -fuzz FuzzBatch -fuzztime 30s ./space
	go test -run '^$$' -fuzz FuzzOpen -fuzztime 30s ./internal/journal
	go test -run '^$$' -fuzz FuzzRecord -fuzztime 30s ./internal/triallog

lint: .venv/installed
	$(TOOL) golangci-lint run ./...
	$(TOOL) buf lint
	$(TOOL) buf format --diff --exit-code
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

generate: .venv/installed
	$(TOOL) buf generate --clean
	go generate ./...
	.venv/bin/python python/generate.py

check-generated: generate
	go mod tidy -diff
	@changed=$$(git status --porcelain -- gen theory/internal python/src); \
		test -z "$$changed" || { echo "run 'make generate' and commit:"; echo "$$changed"; exit 1; }

bench: build .venv-bench/installed
	go build -o bin/bench/ ./bench/...
	.venv-bench/bin/python bench/run.py $(ONLY)

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=perturb-$(VERSION)-$$os-$$arch; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags=-s -o dist/$$name/ ./cmd/...; \
		git ls-files README.md CHANGELOG.md LICENSE docs examples | tar -cf - -T - | tar -xf - -C dist/$$name; \
		if [ $$os = windows ]; then (cd dist && $(PYTHON) -m zipfile -c $$name.zip $$name); \
		else tar -czf dist/$$name.tar.gz -C dist $$name; fi; \
		rm -r dist/$$name; \
	done

.venv/installed: python/requirements.txt
.venv-bench/installed: bench/requirements.txt python/requirements.txt
.venv/installed .venv-bench/installed:
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check $(addprefix -r ,$^)
	touch $@
