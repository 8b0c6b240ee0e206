//go:build e2e

package helm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// A workload is the spec of a Deployment or a StatefulSet.
type workload struct {
	Replicas int
	Template struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct {
			Containers   []container
			Sidecars     []container `yaml:"initContainers"`
			GraceSeconds int         `yaml:"terminationGracePeriodSeconds"`
			Volumes      []struct {
				Name      string
				ConfigMap struct{ Name string } `yaml:"configMap"`
				Projected struct {
					Sources []struct {
						Secret struct {
							Name  string
							Items []struct{ Key, Path string }
						}
					}
				}
			}
		}
	}
}

type container struct {
	Name  string
	Args  []string
	Env   []variable
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   probe `yaml:"startupProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Lifecycle struct {
		PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
	}
}

type variable struct {
	Name, Value string
	From        struct {
		Secret secretKey `yaml:"secretKeyRef"`
	} `yaml:"valueFrom"`
}

type secretKey struct{ Name, Key string }

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type service struct {
	Selector map[string]string
	Ports    []struct {
		Name, Port string
		Target     string `yaml:"targetPort"`
	}
}

// A pod is a container's command, running as a process.
type pod struct {
	*rig.Server
	name, container string
	labels          map[string]string
	// exposed and local give the real address of a port, by its number or name.
	// Only the pod itself reaches those that are local.
	exposed, local map[string]string
}

// A cluster stands in for the kubelet and for Services. Its network is an HTTP proxy,
// so that a request keeps the Service's name as its Host.
type cluster struct {
	objects
	t       *testing.T
	secrets map[secretKey]string
	// prefix is the path of server.externalURL.
	prefix  string
	network *url.URL
	turn    atomic.Int64

	mu   sync.Mutex
	pods []*pod
}

func startCluster(t *testing.T, all objects, secrets map[secretKey]string) *cluster {
	c := &cluster{objects: all, t: t, secrets: map[secretKey]string{}}
	maps.Copy(c.secrets, secrets)
	for _, o := range all {
		if o.Kind == "Secret" {
			token, err := base64.StdEncoding.DecodeString(o.Data["token"])
			rig.Check(t, err)
			c.secrets[secretKey{o.Metadata.Name, "token"}] = string(token)
		}
	}
	network := httptest.NewServer(http.HandlerFunc(c.route))
	t.Cleanup(network.Close)
	var err error
	c.network, err = url.Parse(network.URL)
	rig.Check(t, err)
	for _, o := range all {
		if o.Kind == "Deployment" || o.Kind == "StatefulSet" {
			w := specOf[workload](t, o)
			for i := range max(w.Replicas, 1) {
				c.startPod(fmt.Sprint(o.Metadata.Name, "-", i), w)
			}
		}
	}
	return c
}

// startPod gives the container the image's variables and then its own, with only ports and folders changed.
func (c *cluster) startPod(name string, w workload) {
	t, spec := c.t, w.Template.Spec
	exporter := slices.Concat(spec.Sidecars, spec.Containers)[0]
	// Whatever a test leaves unset leads nowhere.
	env := map[string]string{
		"STOPSCOPE_UPSTREAM": "http://" + rig.FreeAddress(t), "HTTP_PROXY": c.network.String(), "HTTPS_PROXY": c.network.String(), "NO_PROXY": "localhost",
		"AWS_ACCESS_KEY_ID": podKeyID, "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
	}
	for _, match := range regexp.MustCompile(`(STOPSCOPE_\w+)=(\S+)`).FindAllStringSubmatch(rig.Read(t, "Dockerfile"), -1) {
		env[match[1]] = match[2]
	}
	var onHost []string
	dirs := map[string]string{}
	for _, mount := range exporter.Mounts {
		dirs[mount.Name] = t.TempDir()
		onHost = append(onHost, mount.Path+"/", dirs[mount.Name]+"/")
	}
	for _, v := range exporter.Env {
		value := regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(v.Value, func(earlier string) string { return env[strings.Trim(earlier, "$()")] })
		if env[v.Name] = cmp.Or(strings.NewReplacer(onHost...).Replace(value), c.secrets[v.From.Secret]); env[v.Name] == "" {
			t.Fatalf("%s has no value", v.Name)
		}
	}
	for _, volume := range spec.Volumes {
		if volume.ConfigMap.Name != "" {
			for file, text := range c.get(t, "ConfigMap", volume.ConfigMap.Name).Data {
				write(t, dirs[volume.Name], file, strings.NewReplacer(onHost...).Replace(text))
			}
		}
		for _, source := range volume.Projected.Sources {
			for _, item := range source.Secret.Items {
				write(t, dirs[volume.Name], item.Path, c.secrets[secretKey{source.Secret.Name, item.Key}])
			}
		}
	}
	if strings.HasPrefix(env["STOPSCOPE_STORAGE_PATH"], "/data") && env["STOPSCOPE_STORAGE_DISABLED"] != "true" {
		t.Fatalf("%s keeps its data on no volume", name)
	}

	p := &pod{name: name, container: exporter.Name, labels: w.Template.Metadata.Labels, exposed: map[string]string{}, local: map[string]string{}}
	for _, listener := range []string{"STOPSCOPE_PROXY_LISTEN_ADDRESS", "STOPSCOPE_WEB_LISTEN_ADDRESS"} {
		host, port, _ := strings.Cut(env[listener], ":")
		if env[listener] = rig.FreeAddress(t); host == "127.0.0.1" {
			p.local[port] = env[listener]
		} else {
			p.exposed[port] = env[listener]
		}
	}
	for _, port := range exporter.Ports {
		p.exposed[port.Name] = p.exposed[port.Number]
	}
	var pairs []string
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	urlOf := func(check probe) string { return "http://" + p.exposed[check.Get.Port] + check.Get.Path }
	p.Server = rig.StartServer(t, urlOf(exporter.Startup), pairs, append([]string{exporterBinary}, exporter.Args...)...)
	for _, check := range []probe{exporter.Readiness, exporter.Liveness} {
		if check != (probe{}) {
			rig.AwaitOK(t, urlOf(check))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pods = append(c.pods, p)
}

// token is one of those that the chart makes.
func (c *cluster) token(name string) string {
	return c.secrets[secretKey{release + "-" + name + "-token", "token"}]
}

func (c *cluster) pod(name string) *pod {
	return c.pods[slices.IndexFunc(c.pods, func(p *pod) bool { return p.name == name })]
}

// endpoints gives the pods behind a Service's port, which has the given name or number, by their addresses.
func (c *cluster) endpoints(o object, port string) map[string]*pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	var s service
	if o.Kind != "Service" || o.Spec.Decode(&s) != nil {
		return nil
	}
	found := map[string]*pod{}
	for _, offered := range s.Ports {
		for _, p := range c.pods {
			if (offered.Name == port || offered.Port == port) && selects(s.Selector, p.labels) {
				found[p.exposed[cmp.Or(offered.Target, offered.Port)]] = p
			}
		}
	}
	return found
}

// route takes a Service's pods in turn, and goes nowhere else.
func (c *cluster) route(w http.ResponseWriter, r *http.Request) {
	for _, o := range c.objects {
		addresses := slices.Sorted(maps.Keys(c.endpoints(o, r.URL.Port())))
		if len(addresses) > 0 && strings.HasPrefix(o.Metadata.Name+"."+namespace+".svc.cluster.local.", r.URL.Hostname()+".") {
			address := addresses[0]
			if len(addresses) > 1 {
				address = addresses[int(c.turn.Add(1))%len(addresses)]
			}
			(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = address }}).ServeHTTP(w, r)
			return
		}
	}
	http.Error(w, "no such Service", http.StatusServiceUnavailable)
}
