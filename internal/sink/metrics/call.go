package metrics

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/wire"
)

// A Call is a finished HTTP attempt or batch item.
type Call struct {
	Origin *Origin
	Prices *pricing.Table
	// Asked is the model in the request, if it was found.
	Asked   string
	Retry   bool
	Head    wire.Head
	Message *wire.Message
	Verdict outcome.Verdict
	// FirstChunk is 0 unless the answer was streamed.
	Duration, FirstChunk time.Duration
}

// A recording is one call on its way into the instruments.
type recording struct {
	*Recorder
	*Call
	ctx       context.Context
	workspace string
	// proof is for the models that the response names.
	proof  evidence
	events []Event

	// Nearly every call names one model several times.
	lastID    string
	lastLabel modelLabel
}

// Record counts a done, and returns an event for each decline and spend limit in it.
// The context gives the exemplars their trace.
func (r *Recorder) Record(ctx context.Context, done *Call) []Event {
	c := recording{Recorder: r, Call: done, ctx: ctx, workspace: r.bound(r.workspace, done.Head.Workspace)}
	v := &done.Verdict
	askedProof := unproven
	if v.Outcome == call.Completed {
		c.proof, askedProof = answered, askedAndAnswered
	}
	responder := c.responder()
	asked := c.ran(responder)
	if done.Asked != responder && done.Asked != "" && (responder == "" || modelname.WithoutAccount(done.Asked) != "") {
		asked = r.model(done.Prices, done.Origin.provider, done.Asked, askedProof)
	}

	c.add(&r.requests, 1, asked, own{c.workspace, v.Outcome})
	if done.Retry {
		c.add(&r.retries, 1, asked, own{})
	}
	failure := ""
	switch v.Outcome {
	case call.Errored:
		failure = c.countError(asked)
	case call.Canceled:
		failure = call.Canceled
	case call.Unreadable:
		failure = call.Unreadable
	}
	if v.StopReason != "" {
		c.add(&r.stopReasons, 1, asked, own{r.bound(r.stopReason, v.StopReason)})
	}
	if v.Anomaly != "" {
		c.add(&r.anomalies, 1, asked, own{v.Anomaly})
	}
	c.countDeclines(asked)
	c.countUsage()
	if done.Origin.operation == call.OpMessages {
		c.recordGenAI(asked, askedProof, failure)
	}
	if done.Message != nil && done.Message.Clipped {
		r.StoppedReading("entries")
	}
	return c.events
}

// responder is the model that a Claude message names, or "".
func (c *recording) responder() string {
	if m := c.Message; m != nil && (m.Recognized || m.StopReason != "") {
		return m.Model
	}
	return ""
}

// ran labels a model that the response names.
func (c *recording) ran(id string) modelLabel {
	if id != c.lastID || c.lastLabel.name == "" {
		c.lastID, c.lastLabel = id, c.model(c.Prices, c.Origin.provider, id, c.proof)
	}
	return c.lastLabel
}

func (c *recording) add(to *counter, n int64, model modelLabel, values own) {
	if n > 0 {
		to.instrument.Add(c.ctx, n, to.series.find(c.Origin, model, values).add...)
	}
}

func (c *recording) tally(to *seriesSet, amount float64, model modelLabel, values own) {
	if amount > 0 {
		to.find(c.Origin, model, values).tally(amount)
	}
}

func (c *recording) countError(asked modelLabel) (errorType string) {
	e := c.Verdict.Error
	errorType = c.bound(c.errorType, e.Type)
	c.add(&c.errors, 1, asked, own{c.workspace, e.Class, errorType, c.bound(c.status, strconv.Itoa(e.Status)), e.Cause})
	if e.Class == call.SpendLimit {
		event := c.event(KindSpendLimit, asked)
		event.ErrorType, event.Cause, event.Status = errorType, e.Cause, e.Status
		c.events = append(c.events, event)
	}
	return errorType
}

func (c *recording) countDeclines(asked modelLabel) {
	for _, d := range c.Verdict.Declines {
		model, category := c.ran(d.Model), c.bound(c.category, d.Category)
		c.add(&c.refusals, 1, model, own{category, d.Phase, d.Billed, strconv.Itoa(d.Iteration), d.Result})
		event := c.event(KindRefusal, model)
		event.Category, event.Phase, event.Billed, event.FallbackIteration, event.Result = category, d.Phase, d.Billed, d.Iteration, d.Result
		c.events = append(c.events, event)
	}
	if f := c.Verdict.Fallback; f.Via != "" {
		c.add(&c.fallbacks, 1, asked, own{c.ran(f.Model).name, f.Via, f.Result})
	}
}

func (c *recording) countUsage() {
	if c.Verdict.Last.Kind == "" {
		return
	}
	terms := pricing.TermsOf(c.Origin.provider, c.Origin.operation, &c.Message.Usage)
	for _, s := range c.Verdict.Spends {
		model, category, cost := c.ran(s.Model), c.bound(c.category, s.Category), c.Prices.Price(s, terms)
		for i, n := range s.Tokens {
			if n == 0 {
				continue
			}
			values := own{catalog.TokenType.Values[i], s.Kind, s.Billed, category}
			c.tally(c.tokens, float64(n), model, values)
			c.tally(c.cost, cost.USD[i], model, values)
		}
		c.add(&c.unpriced, cost.Unpriced, model, own{})
	}
	last := &c.Verdict.Last
	for _, tool := range c.Verdict.ServerTools {
		if tool.Requests == 0 {
			continue
		}
		model := c.ran(last.Model)
		c.add(&c.serverToolUse, tool.Requests, model, own{c.bound(c.tool, tool.Name)})
		if last.Billed != call.Free {
			c.tally(c.cost, c.Prices.ToolCost(tool), model, own{tool.Name, last.Kind, last.Billed, c.bound(c.category, last.Category)})
		}
	}
}

func (c *recording) recordGenAI(asked modelLabel, askedProof evidence, failure string) {
	request := modelLabel{c.modelID(c.Asked, asked, askedProof), asked.unlisted}
	response := ""
	if c.responder() != "" {
		id := cmp.Or(c.Verdict.Last.Model, c.responder())
		response = c.modelID(id, c.ran(id), c.proof)
	}
	origin := c.Origin.bare
	c.duration.instrument.Record(c.ctx, c.Duration.Seconds(), c.duration.series.find(origin, request, own{response, failure}).record...)
	if c.FirstChunk > 0 {
		c.firstChunk.instrument.Record(c.ctx, c.FirstChunk.Seconds(), c.firstChunk.series.find(origin, request, own{response}).record...)
	}
	var input, output int64
	for _, s := range c.Verdict.Spends {
		if s.Billed != call.Free {
			input, output = input+s.Tokens.Prompt(), output+s.Tokens[call.Output]
		}
	}
	if input+output > 0 {
		c.tokenUsage.instrument.Record(c.ctx, input, c.tokenUsage.series.find(origin, request, own{response, "input"}).record...)
		c.tokenUsage.instrument.Record(c.ctx, output, c.tokenUsage.series.find(origin, request, own{response, "output"}).record...)
	}
}
