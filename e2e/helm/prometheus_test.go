//go:build e2e

package helm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

type serviceMonitor struct {
	Selector struct {
		Labels map[string]string `yaml:"matchLabels"`
	}
	Endpoints []struct {
		Port, Path        string
		Authorization     struct{ Credentials secretKey }
		HonorLabels       bool         `yaml:"honorLabels"`
		Relabelings       []relabeling `yaml:"relabelings"`
		MetricRelabelings []relabeling `yaml:"metricRelabelings"`
	}
}

// A relabeling is read as the operator spells it, and written as Prometheus does.
type relabeling struct {
	Action  string   `json:"action"`
	Sources []string `json:"source_labels,omitempty" yaml:"sourceLabels"`
	Regex   string   `json:"regex,omitempty"`
	Target  string   `json:"target_label,omitempty" yaml:"targetLabel"`
}

type target struct {
	Addresses []string          `json:"targets"`
	Labels    map[string]string `json:"labels"`
}

// startPrometheus does the operator's part with the ServiceMonitor and the PrometheusRule, and returns the URL.
func (c *cluster) startPrometheus(overrideHonorLabels bool) string {
	t, dir := c.t, c.t.TempDir()
	monitor := specOf[serviceMonitor](t, c.get(t, "ServiceMonitor", release))
	var scrapes []string
	for i, endpoint := range monitor.Endpoints {
		var targets []target
		for _, o := range c.objects {
			if !selects(monitor.Selector.Labels, o.Metadata.Labels) {
				continue
			}
			for address, p := range c.endpoints(o, endpoint.Port) {
				labels := map[string]string{
					"job": o.Metadata.Name, "service": o.Metadata.Name, "namespace": namespace, "pod": p.name, "container": p.container, "endpoint": endpoint.Port,
				}
				for name, value := range p.labels {
					labels["__meta_kubernetes_pod_label_"+regexp.MustCompile(`\W`).ReplaceAllString(name, "_")] = value
				}
				targets = append(targets, target{[]string{address}, labels})
			}
		}
		scrape, err := json.Marshal(struct {
			Name              string            `json:"job_name"`
			Path              string            `json:"metrics_path"`
			Authorization     map[string]string `json:"authorization"`
			HonorLabels       bool              `json:"honor_labels"`
			Targets           []target          `json:"static_configs"`
			Relabelings       []relabeling      `json:"relabel_configs"`
			MetricRelabelings []relabeling      `json:"metric_relabel_configs"`
		}{
			fmt.Sprint(i), endpoint.Path, map[string]string{"credentials": c.secrets[endpoint.Authorization.Credentials]},
			endpoint.HonorLabels && !overrideHonorLabels, targets, endpoint.Relabelings, endpoint.MetricRelabelings,
		})
		rig.Check(t, err)
		scrapes = append(scrapes, string(scrape))
	}
	rules, err := yaml.Marshal(new(c.get(t, "PrometheusRule", release).Spec))
	rig.Check(t, err)
	config := fmt.Sprintf("global: {scrape_interval: 1s}\nrule_files: [%q]\nscrape_configs: [%s]\n", write(t, dir, "rules.yaml", string(rules)), strings.Join(scrapes, ","))
	address := rig.FreeAddress(t)
	rig.StartServer(t, "http://"+address+"/-/ready", nil, "prometheus",
		"--config.file="+write(t, dir, "prometheus.yml", config), "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address)
	return "http://" + address
}
