//go:build e2e

// Package helm checks the chart with Helm and a real API server, and runs what it renders as plain processes.
package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const (
	// The names that the sidecar example expects.
	release, namespace = "stopscope", "stopscope"

	anImage      = "--set=image.repository=stopscope,image.tag=1"
	manyValues   = "--values=testdata/values.yaml"
	withOperator = "--api-versions=monitoring.coreos.com/v1"
	// noCluster is a kubeconfig that keeps a tool from finding the developer's own.
	noCluster = os.DevNull
)

var (
	chart   = rig.Path("deploy/helm/stopscope")
	sidecar = rig.Path("deploy/helm/sigv4-sidecar.yaml")
	// exporterBinary is set once, before any test runs.
	exporterBinary string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stopscope-e2e")
	if err != nil {
		log.Fatal(err)
	}
	if exporterBinary, err = rig.BuildExporter(dir); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// try runs a tool, and returns what it prints.
func try(kubeconfig, input string, command ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = slices.DeleteFunc(rig.Environ("KUBECONFIG="+kubeconfig), func(pair string) bool { return strings.HasPrefix(pair, "HELM_") })
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", command, err, out, &stderr)
	}
	return string(out), err
}

func run(t *testing.T, kubeconfig string, command ...string) string {
	t.Helper()
	out, err := try(kubeconfig, "", command...)
	rig.Check(t, err)
	return out
}

func templateCommand(chart string, flags ...string) []string {
	return append([]string{"helm", "template", release, chart, "--namespace=" + namespace}, flags...)
}

func render(t *testing.T, flags ...string) objects {
	t.Helper()
	return parse(t, run(t, noCluster, templateCommand(chart, flags...)...))
}

type object struct {
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Data map[string]string
	Spec yaml.Node
}

type objects []object

func parse(t *testing.T, manifests string) (all objects) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return all
		}
		rig.Check(t, err)
		all = append(all, o)
	}
}

func (all objects) get(t *testing.T, kind, name string) object {
	t.Helper()
	i := slices.IndexFunc(all, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s named %s", kind, name)
	}
	return all[i]
}

func specOf[Spec any](t *testing.T, o object) (spec Spec) {
	t.Helper()
	rig.Check(t, o.Spec.Decode(&spec))
	return spec
}

// selects says whether labels has all that selector asks for.
func selects(selector, labels map[string]string) bool {
	for name, value := range selector {
		if labels[name] != value {
			return false
		}
	}
	return len(selector) > 0
}
