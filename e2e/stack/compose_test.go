//go:build e2e

package stack

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

type composeService struct {
	Image       string
	Build       struct{ Context, Dockerfile string }
	Entrypoint  []string
	Command     []string
	Environment map[string]string
	Ports       []struct {
		HostIP    string `json:"host_ip"`
		Published string
		Target    int
	}
	GracePeriod string `json:"stop_grace_period"`
	Volumes     []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
}

// onHost finds the file that the service sees at path, if it is mounted from the repository.
func (s composeService) onHost(path string) (string, bool) {
	for _, v := range s.Volumes {
		if rest, ok := strings.CutPrefix(path, v.Target); ok && v.Type == "bind" {
			return v.Source + rest, true
		}
	}
	return "", false
}

func loadCompose(t *testing.T) map[string]composeService {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("docker-compose", "--file", rig.Path("compose.yaml"), "--profile", "demo", "config", "--format", "json")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker-compose config: %v\n%s", err, &stderr)
	}
	var project struct{ Services map[string]composeService }
	rig.Check(t, json.Unmarshal(out, &project))
	return project.Services
}

// publishedAt is the address at which the host reaches one of the service's ports.
func (s composeService) publishedAt(port int) string {
	for _, p := range s.Ports {
		if p.Target == port {
			return "localhost:" + p.Published
		}
	}
	return ""
}

// start runs a service of Stopscope's own image with the settings of the Dockerfile and of compose.yaml,
// but for its addresses. It returns the UI's URL.
func (s composeService) start(t *testing.T, otlpEndpoint, web string, more ...string) string {
	t.Helper()
	dockerfile := rig.Read(t, "Dockerfile")
	env, command := regexp.MustCompile(`STOPSCOPE_\w+=\S+`).FindAllString(dockerfile, -1), s.Command
	if command == nil {
		_, list, _ := strings.Cut(dockerfile, "\nCMD ")
		rig.Check(t, json.Unmarshal([]byte(list), &command))
	}
	for name, value := range s.Environment {
		// A developer's .env may name real receivers and backends, so only the committed settings count.
		if strings.Contains(rig.Read(t, "compose.yaml"), " "+name+": ") {
			env = append(env, name+"="+strings.Replace(value, "http://otel-collector:4318", otlpEndpoint, 1))
		}
	}
	env = append(env, "STOPSCOPE_WEB_LISTEN_ADDRESS="+web, "STOPSCOPE_PROXY_LISTEN_ADDRESS="+rig.FreeAddress(t),
		"STOPSCOPE_UPSTREAM=http://"+rig.FreeAddress(t), "TMPDIR="+t.TempDir())
	rig.StartServer(t, "http://"+web+"/-/healthy", append(env, more...), append([]string{exporterBinary}, command...)...)
	return "http://" + web
}

func TestComposeFile(t *testing.T) {
	services := loadCompose(t)
	if len(services) != 7 {
		t.Errorf("there are %d services, want 7", len(services))
	}

	pinned := regexp.MustCompile(`:v?\d+\.\d+\.\d+$`)
	for name, service := range services {
		var files []string
		if service.Image == "" {
			files = append(files, service.Build.Context+"/"+service.Build.Dockerfile)
		} else if !pinned.MatchString(service.Image) {
			t.Errorf("%s: the image %s is not pinned", name, service.Image)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s: port %s is published beyond loopback", name, port.Published)
			}
		}
		for _, volume := range service.Volumes {
			if volume.Type == "bind" {
				files = append(files, volume.Source)
				if !volume.ReadOnly {
					t.Errorf("%s can write to %s", name, volume.Source)
				}
			}
		}
		settings := service.Command
		for _, argument := range service.Entrypoint {
			settings = append(settings, "="+argument)
		}
		for _, value := range service.Environment {
			settings = append(settings, "="+value)
		}
		for _, setting := range settings {
			if _, path, _ := strings.Cut(setting, "="); strings.HasPrefix(path, "/etc/") {
				file, ok := service.onHost(path)
				if !ok {
					t.Errorf("%s: nothing is mounted at %s", name, path)
					continue
				}
				files = append(files, file)
			}
		}
		for _, file := range files {
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestComposeWaitsOutTheDrain(t *testing.T) {
	help, err := exec.Command(exporterBinary, "serve", "--help").Output()
	rig.Check(t, err)
	flag := regexp.MustCompile(`--proxy\.drain-timeout=(\w+)`).FindSubmatch(help)
	if flag == nil {
		t.Fatalf("the help gives no default drain timeout:\n%s", help)
	}
	drain, err := time.ParseDuration(string(flag[1]))
	rig.Check(t, err)
	grace, err := time.ParseDuration(loadCompose(t)["exporter"].GracePeriod)
	rig.Check(t, err)
	if lastExport := 15 * time.Second; grace < drain+lastExport {
		t.Errorf("stop_grace_period is %v, but the exporter may drain for %v and must then export", grace, drain)
	}
}

func TestImageIsBuiltFromAllThatTheExporterNeeds(t *testing.T) {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{println $.Dir .}}{{end}}{{range .EmbedFiles}}{{println $.Dir .}}{{end}}{{end}}`
	out, err := exec.Command("go", "list", "-C", rig.Path("."), "-deps", "-f", format, "./cmd/exporter").Output()
	rig.Check(t, err)
	needed := strings.NewReplacer(rig.Path(".")+"/", "\n", " ", "/").Replace(string(out))
	if !strings.Contains(needed, "\ndocs/runbooks.md\n") {
		t.Fatalf("the list of files lacks the runbooks:\n%s", needed)
	}
	for _, ignored := range strings.Fields(rig.Read(t, ".dockerignore")) {
		if strings.ContainsAny(ignored, "*?[!") {
			t.Errorf(".dockerignore has the pattern %s, and this test reads only plain paths", ignored)
		}
		if strings.Contains(needed, "\n"+ignored+"/") || strings.Contains(needed, "\n"+ignored+"\n") {
			t.Errorf(".dockerignore leaves out %s, which the exporter is built from", ignored)
		}
	}
}
