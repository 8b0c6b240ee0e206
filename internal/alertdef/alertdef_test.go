package alertdef

import "testing"

func TestEachAlertIsFoundByItsLabels(t *testing.T) {
	for _, a := range All {
		labels := a.Labels()
		labels["alertname"], labels["job"] = a.Name, "checkout"
		if got := Find(labels); got != a {
			t.Errorf("%v: found %+v", labels, got)
		}
	}
	if got := Find(map[string]string{"alertname": "DiskFull", "severity": "critical"}); got != nil {
		t.Errorf("found %+v for another program's alert", got)
	}
}
