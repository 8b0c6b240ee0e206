// Package sender says who sent an OTLP export, so that a process's records and its metrics can be told to be of the same calls.
package sender

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/stopscope/stopscope/internal/catalog"
)

// Keys name a sender.
type Keys struct {
	// Process is the same for all the jobs of a proxy, and under any name that a Collector gives them.
	Process string
	// Host is the job and its machine, for a sender whose records and metrics have no instance id in common.
	Host string
}

// A Delivery describes a sender's latest records.
type Delivery struct {
	// At is when they came, or their own time if the sender's clock is ahead.
	At time.Time
	// Numbered is set if the sender numbers them, and so also heeds catalog.CountersNotNeeded.
	Numbered bool
}

// KeysOf reads an export's resource.
func KeysOf(resource pcommon.Resource) Keys {
	job, instance := JobOf(resource), InstanceOf(resource)
	keys := Keys{Process: "process\n" + job + "\n" + instance, Host: "host\n" + job + "\n" + Text(resource, "host.name")}
	if strings.HasPrefix(instance, catalog.RandomInstance) {
		keys.Process, _, _ = strings.Cut(instance, catalog.CallerSeparator)
	}
	return keys
}

// JobOf is the job label that Prometheus gives the resource.
func JobOf(resource pcommon.Resource) string {
	return strings.TrimPrefix(Text(resource, "service.namespace")+"/"+Text(resource, "service.name"), "/")
}

// InstanceOf is its instance label.
func InstanceOf(resource pcommon.Resource) string { return Text(resource, "service.instance.id") }

// Text returns an attribute, or "".
func Text(resource pcommon.Resource, name string) string {
	if value, ok := resource.Attributes().Get(name); ok {
		return value.AsString()
	}
	return ""
}
