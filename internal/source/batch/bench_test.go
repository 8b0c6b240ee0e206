package batch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	lineBytes = 2500
	// prose has the escapes that slow a scanner down, more often than most answers do.
	prose = `The clause says \"within thirty days\", which is shorter than usual.\nIt needs a second look, as does the café's lease. `
)

func appendPadded(to []byte, before, after string) []byte {
	room := lineBytes - len(before) - len(after)
	to = append(append(to, before...), strings.Repeat(prose, room/len(prose))...)
	return append(append(to, strings.Repeat(".", room%len(prose))...), after...)
}

// appendResult makes every third result a refusal.
func appendResult(to []byte, i int) []byte {
	stop := `"end_turn","stop_details":null`
	if i%3 == 0 {
		stop = `"refusal","stop_details":{"type":"refusal","category":"bio","explanation":null}`
	}
	return appendPadded(to,
		fmt.Sprintf(`{"custom_id":"item-%d","result":{"type":"succeeded","message":{"id":"msg_%024[1]d","type":"message","role":"assistant","model":"claude-haiku-4-5-20251001","content":[{"type":"text","text":"`, i),
		`"}],"stop_reason":`+stop+`,"stop_sequence":null,"usage":{"input_tokens":1200,"cache_creation_input_tokens":0,"cache_read_input_tokens":800,`+
			`"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":480,"service_tier":"batch"}}}}`+"\n")
}

func appendRequest(to []byte, i int) []byte {
	return appendPadded(to, fmt.Sprintf(`{"custom_id":"item-%d","params":{"model":"claude-haiku-4-5","max_tokens":1024,"messages":[{"role":"user","content":"`, i), "\"}]}}\n")
}

// onDisk writes a file, and returns a function that gives it from its start.
func onDisk(b *testing.B, lines int, appendLine func([]byte, int) []byte) func() Input {
	f, err := os.Create(filepath.Join(b.TempDir(), "batch.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { f.Close() })
	size, err := io.Copy(f, &generated{n: lines, appendPart: appendLine})
	if err != nil {
		b.Fatal(err)
	}
	return func() Input { return Input{Reader: io.NewSectionReader(f, 0, size)} }
}

// watchMemory samples the process's resident memory until its result is called.
func watchMemory(b *testing.B) (report func()) {
	debug.FreeOSMemory()
	self := process.Process{Pid: int32(os.Getpid())}
	stop, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		for tick := time.Tick(10 * time.Millisecond); ; {
			if memory, err := self.MemoryInfo(); err == nil {
				most = max(most, memory.RSS)
			}
			select {
			case <-tick:
			case <-stop:
				peak <- most
				return
			}
		}
	}()
	return func() {
		close(stop)
		b.ReportMetric(float64(<-peak)/1e6, "peak-RSS-MB")
	}
}

func BenchmarkReport(b *testing.B) {
	for _, lines := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("lines=", lines), func(b *testing.B) {
			results := onDisk(b, lines, appendResult)
			b.SetBytes(int64(lines) * lineBytes)
			defer watchMemory(b)()
			for b.Loop() {
				if got, _, err := report(b, results()); err != nil || got.Items != int64(lines) || got.Refused != int64(lines+2)/3 {
					b.Fatalf("got %+v, %v", got, err)
				}
			}
		})
	}
}

func BenchmarkRetry(b *testing.B) {
	const lines = 100_000
	requests, results := onDisk(b, lines, appendRequest), onDisk(b, lines, appendResult)
	b.SetBytes(2 * lines * lineBytes)
	defer watchMemory(b)()
	for b.Loop() {
		body, _, err := build(requests(), results())
		if err != nil || body.Requests() != (lines+2)/3 {
			b.Fatalf("got %v, %v", body, err)
		}
		b.ReportMetric(float64(body.Size())/1e6, "body-MB")
	}
}
