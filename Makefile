VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -X github.com/stopscope/stopscope/internal/buildinfo.release=$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Recorded API traffic and Grafana's schemas belong to others and are kept outside the repository.
# Tests that need them skip unless a target passes this on.
RECORDINGS := $(or $(CONFORMANCE_DIR),$(abspath ../shared/conformance))
unexport CONFORMANCE_DIR

# The Collector, Prometheus, promtool and VictoriaLogs take ten minutes to build, so they are
# kept outside the checkout under a digest of what they are built from.
SHA256 := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
TOOLS_DIGEST := $(shell cat e2e/tools/go.mod e2e/tools/otelcol/main.go | $(SHA256) | cut -c1-12)
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/stopscope-tools/$(TOOLS_DIGEST)
export PATH := $(TOOLS):$(PATH)

.DELETE_ON_ERROR:
.PHONY: build test race lint generate rules recorded conformance tools e2e bench fuzz soak alert-quality dist

build:
	go build -ldflags '$(LDFLAGS)' -o bin/exporter ./cmd/exporter

# What needs an official SDK or the schema validator has a module of its own, so that the library's users are not held to our versions.
MODULES := . e2e examples/library

test:
	set -e; for module in $(MODULES); do go test -C $$module ./...; done
	@echo "Skipped: the tests on recorded API traffic and Grafana's schemas, which are not in this repository (make recorded),"
	@echo "and those that need other programs (make e2e, make rules)."

# The simulations that measure quality run in make test. Here they would take most of the time.
SIMULATIONS := TestQualityOf|TestAPlantedCause|TestEvenRises|TestOverruns
race:
	CGO_ENABLED=1 go test -race -timeout 30m -skip '$(SIMULATIONS)' $$(go list ./instrument/... ./internal/... | grep -v /alertsim)

# Needs golangci-lint, and npm for the JavaScript.
lint:
	set -e; for module in $(MODULES) e2e/tools; do \
		(cd $$module && go mod tidy -diff && go vet -tags e2e ./... && golangci-lint run --build-tags e2e ./...); \
	done
	cd e2e/browser && npm ci --ignore-scripts --prefer-offline --no-audit --no-fund && npm run --silent lint

generate:
	go run ./cmd/exporter generate
	go test ./alerts ./internal/catalog -update
	go test ./cmd/exporter -run Reference -update

rules: $(TOOLS)/promtool
	$(TOOLS)/promtool check rules --lint-fatal alerts/rules.yaml
	$(TOOLS)/promtool test rules $$(grep -rl --include='*.yaml' --include='*.yml' '^tests:' alerts)

recorded:
	CONFORMANCE_DIR="$(RECORDINGS)" go test -count 1 -run Recorded ./instrument
	CONFORMANCE_DIR="$(RECORDINGS)" go test -C e2e -tags e2e -count 1 ./schema

conformance: build
	"$(RECORDINGS)/check" bin/exporter "$(RECORDINGS)"/*.jsonl "$(RECORDINGS)"/*/*.jsonl "$(RECORDINGS)"/../cases/gateways.jsonl
	set -e; cases="$(RECORDINGS)/../cases"; for proxies in 0 2; do \
		"$$cases/follow" bin/exporter "$$cases/conversations.jsonl" "$$cases/recorded/conversations.jsonl" --proxies=$$proxies; \
	done

tools: $(TOOLS)/otelcol $(TOOLS)/prometheus $(TOOLS)/promtool $(TOOLS)/victoria-logs

$(TOOLS)/otelcol:
	go build -C e2e/tools -o $@ ./otelcol

$(TOOLS)/victoria-logs:
	go build -C e2e/tools -o $@ github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs

$(TOOLS)/prometheus $(TOOLS)/promtool:
	go build -C e2e/tools -tags remove_all_sd -o $@ github.com/prometheus/prometheus/cmd/$(@F)

# Also needs prometheus-alertmanager, amtool, chromium, docker-compose, nginx, oauth2-proxy, node and npm on PATH.
# e2e/clients and e2e/conversations need Node.js 22 and a Python with anthropic, openai and boto3, on PATH or in CLIENTS_BIN.
# e2e/helm needs helm, kubectl, kube-apiserver and etcd.
e2e: tools
	CONFORMANCE_DIR="$(RECORDINGS)" go test -C e2e -tags e2e -p 1 -count 1 -timeout 30m ./...

# EARLIER may be the path of an earlier release's binary, for bench and soak to compare with and upgrade from.
# One package at a time, so that none disturbs another.
bench: $(TOOLS)/victoria-logs
	go test -p 1 -timeout 1h -run '^$$' -bench . -benchtime 3s ./instrument ./internal/identity ./internal/source/batch ./internal/server/...
	go test -C e2e -tags e2e -run '^$$' -bench . -benchtime 1x -p 1 ./resilience ./calls
	go test -C e2e -tags e2e -run '^$$' -bench . -benchtime 1x ./fleet -earlier=$(EARLIER)

FUZZTIME ?= 10m
fuzz:
	set -e; for package in internal/jsonscan internal/identity internal/wire e2e/sdk; do \
		for name in $$(go test -C $$package -list '^Fuzz' | grep '^Fuzz'); do \
			go test -C $$package -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5s; \
		done; \
	done

soak:
	go test ./internal/sim/soak -v -timeout 1h -calls 1000000
	go test -C e2e -tags e2e ./fleet -v -timeout 1h -calls 200000 -earlier=$(EARLIER)

alert-quality:
	go test ./internal/sim/alertsim -v -timeout 3h -full

# Needs zip for the Windows archive.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=stopscope_$(or $(VERSION),devel)_$${os}_$$arch; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o dist/$$name/ ./cmd/exporter; \
		cp -R LICENSE README.md examples dist/$$name/; \
		mkdir dist/$$name/docs; cp -R $$(ls -d docs/* | grep -v '\.go$$') dist/$$name/docs/; \
		if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256) stopscope_* > checksums.txt
