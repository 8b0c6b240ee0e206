//go:build e2e && linux

package fleet

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const (
	callers    = 16
	batchItems = 50
	labels     = "STOPSCOPE_LABEL=team,feature,customer"
)

// models have Anthropic's price of a million input tokens. Output costs 5 times that, a cache read 0.1 and a write 1.25.
var models = []struct {
	name string
	usd  float64
}{{"claude-haiku-4-5", 1}, {"claude-sonnet-4-5", 3}, {"claude-sonnet-4-6", 3}, {"claude-opus-4-5", 5}, {"claude-opus-4-6", 5}}

const (
	usage = `"usage":{"input_tokens":1000,"output_tokens":200,"cache_read_input_tokens":5000,"cache_creation_input_tokens":400}`
	// asInput is that usage in input tokens of the same cost.
	asInput = 1000 + 5*200 + 0.1*5000 + 1.25*400
)

// A fate is how the stand-in for the API answers.
type fate string

const (
	answered   fate = "answered"
	refused    fate = "refused"
	overloaded fate = "overloaded"
	spendLimit fate = "spend_limit"
)

func startAPI(t testing.TB) string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Request-Id", fmt.Sprint("req_", rand.Uint64()))
		message := func(id, rest string) string {
			return `{"id":"msg_` + id + `","type":"message","model":"` + r.Header.Get("Model") + `",` + rest + `,` + usage + `}`
		}
		const answer = `"content":[{"type":"text","text":"Yes."}],"stop_reason":"end_turn"`
		switch fate(r.Header.Get("Fate")) {
		case answered:
			fmt.Fprint(w, message("a", answer))
		case refused:
			fmt.Fprint(w, message("r", `"content":[{"type":"text","text":"No"}],"stop_reason":"refusal","stop_details":{"category":"cyber"}`))
		case overloaded:
			w.WriteHeader(529)
			fmt.Fprint(w, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)
		case spendLimit:
			w.WriteHeader(400)
			fmt.Fprint(w, `{"type":"error","error":{"type":"invalid_request_error","message":"You have reached your specified API usage limits."}}`)
		default:
			for i := range batchItems {
				fmt.Fprintf(w, `{"custom_id":"c%d","result":{"type":"succeeded","message":%s}}`+"\n", i, message(fmt.Sprint(i), answer))
			}
		}
	}))
	t.Cleanup(api.Close)
	return api.URL
}

type figures struct{ Calls, Errors, Refusals, USD float64 }

// A ledger is what the traffic should count as, by "job" and by "team", and then by the value.
type ledger struct {
	mu sync.Mutex
	by map[string]map[string]figures
}

func newLedger() *ledger { return &ledger{by: map[string]map[string]figures{"job": {}, "team": {}}} }

func (l *ledger) book(job, team string, more figures) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for field, value := range map[string]string{"job": job, "team": team} {
		f := l.by[field][value]
		l.by[field][value] = figures{f.Calls + more.Calls, f.Errors + more.Errors, f.Refusals + more.Refusals, f.USD + more.USD}
	}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}

func send(method, address, body string, header http.Header) error {
	req, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = header
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

var question = strings.Repeat("words ", 330)

func (l *ledger) call(proxyURL, job string, how fate, random *rand.Rand) error {
	model, team := models[random.IntN(len(models))], fmt.Sprint("team-", random.IntN(10))
	switch usd := asInput * model.usd / 1e6; how {
	case answered:
		l.book(job, team, figures{Calls: 1, USD: usd})
	case refused:
		l.book(job, team, figures{Calls: 1, Refusals: 1, USD: usd})
	default:
		l.book(job, team, figures{Calls: 1, Errors: 1})
	}
	body := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"%d %s"}]}`, model.name, random.Uint64(), question)
	return send("POST", proxyURL+"/job/"+job+"/v1/messages", body, http.Header{
		"Fate": {string(how)}, "Model": {model.name}, "X-Api-Key": {"key-of-" + job}, "Stopscope-Label-Team": {team},
		"Stopscope-Label-Feature": {fmt.Sprint("feature-", random.IntN(10))}, "Stopscope-Label-Customer": {fmt.Sprint("customer-", random.IntN(500))},
	})
}

// play makes healthy calls of 40 jobs, each through one of the proxies.
func (l *ledger) play(t testing.TB, n int, seed uint64, proxies ...*rig.Exporter) {
	var calling errgroup.Group
	for caller := range callers {
		calling.Go(func() error {
			random := rand.New(rand.NewPCG(seed, uint64(caller)))
			for i := caller; i < n; i += callers {
				how := answered
				if rare := random.IntN(500); rare < 2 {
					how = []fate{refused, overloaded}[rare]
				}
				if err := l.call(proxies[random.IntN(len(proxies))].ProxyURL, fmt.Sprint("job-", random.IntN(40)), how, random); err != nil {
					return err
				}
			}
			return nil
		})
	}
	rig.Check(t, calling.Wait())
}

// downloadBatch books only the request. The items are the same each time.
func (l *ledger) downloadBatch(t testing.TB, proxy *rig.Exporter) {
	l.book("job-0", "team-0", figures{Calls: 1})
	rig.Check(t, send("GET", proxy.ProxyURL+"/job/job-0/v1/messages/batches/msgbatch_1/results", "", http.Header{"Model": {models[0].name}, "Stopscope-Label-Team": {"team-0"}}))
}
