package metrics

import (
	"context"
	"strconv"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// Declaring returns a monitor that puts the named labels of each record on the counters.
// The names must have passed catalog.CheckUserLabels.
func (r *Recorder) Declaring(labels []string) call.Monitor { return &monitor{r, labels} }

type monitor struct {
	*Recorder
	declared []string
}

// A counting is one record on its way into the instruments.
type counting struct {
	*Recorder
	ctx    context.Context
	record *call.Record
	origin *origin
	// proof is for the models that ran.
	proof evidence
}

// Record implements call.Sink. The context gives the exemplars their trace.
func (m *monitor) Record(ctx context.Context, r *call.Record) {
	// One reading for the whole call, so that every metric has the same labels.
	givenUp := m.thinner.givenUp()
	c := counting{Recorder: m.Recorder, ctx: ctx, record: r, origin: m.originOf(r, m.declared, givenUp)}
	workspace := m.boundUnless(givenUp, m.workspace, r.Workspace)
	askedProof := unproven
	if r.Outcome == call.Completed {
		c.proof, askedProof = answered, askedAndAnswered
	}
	served := c.ran(r.ServedModel)
	asked := served
	if r.Model.Name != r.ServedModel.Name {
		asked = m.model(r.Model, askedProof)
	}

	c.add(&m.requests, 1, asked, labelValues{workspace, r.Outcome})
	if r.Retry {
		c.add(&m.retries, 1, asked, labelValues{})
	}
	failure := ""
	switch e := r.Error; r.Outcome {
	case call.Errored:
		failure = m.bound(m.errorType, e.Type)
		c.add(&m.errors, 1, asked, labelValues{workspace, e.Class, failure, m.bound(m.status, strconv.Itoa(e.Status)), e.Cause})
	case call.Canceled, call.Unreadable:
		failure = r.Outcome
	}
	if r.StopReason != "" {
		c.add(&m.stopReasons, 1, asked, labelValues{m.bound(m.stopReason, r.StopReason)})
	}
	if r.Anomaly != "" {
		c.add(&m.anomalies, 1, asked, labelValues{r.Anomaly})
	}
	if f := r.Fallback; f.Via != "" {
		c.add(&m.fallbacks, 1, asked, labelValues{c.ran(f.Model).name, f.Via, f.Result})
	}
	for i := range r.Attempts {
		c.countAttempt(&r.Attempts[i])
	}
	if r.Operation == call.OpMessages {
		c.recordGenAI(modelLabel{m.modelID(r.Model, asked, askedProof), asked.unlisted}, served, failure)
	}
}

func (c *counting) ran(m call.Model) modelLabel { return c.model(m, c.proof) }

func (c *counting) add(to *counter, n int64, model modelLabel, values labelValues) {
	if n > 0 {
		to.instrument.Add(c.ctx, n, to.series.find(c.origin, model, values).add...)
	}
}

func (c *counting) accumulate(to *seriesSet, amount float64, model modelLabel, values labelValues) {
	if amount > 0 {
		to.find(c.origin, model, values).accumulate(amount)
	}
}

func (c *counting) countAttempt(a *call.Attempt) {
	model, category := c.ran(a.Model), c.bound(c.category, a.Category)
	if d := a.Decline; a.Declined() {
		c.add(&c.refusals, 1, model, labelValues{category, d.Phase, a.Billed, strconv.Itoa(d.Iteration), d.Result})
	}
	for i, n := range a.Tokens {
		if n > 0 {
			values := labelValues{catalog.TokenType.Values[i], a.Kind, a.Billed, category}
			c.accumulate(c.tokens, float64(n), model, values)
			c.accumulate(c.cost, a.TokenCostUSD[i], model, values)
		}
	}
	c.add(&c.unpriced, a.UnpricedTokens, model, labelValues{})
	for _, tool := range a.Tools {
		c.add(&c.serverToolUse, tool.Requests, model, labelValues{c.bound(c.tool, tool.Name)})
		c.accumulate(c.cost, tool.CostUSD, model, labelValues{tool.Name, a.Kind, a.Billed, category})
	}
}

func (c *counting) recordGenAI(request, served modelLabel, failure string) {
	r, origin, response := c.record, c.origin.bare, ""
	if r.ServedModel.ID != "" {
		response = c.modelID(r.ServedModel, served, c.proof)
	}
	c.duration.instrument.Record(c.ctx, r.Duration.Seconds(), c.duration.series.find(origin, request, labelValues{response, failure}).record...)
	if r.FirstChunk > 0 {
		c.firstChunk.instrument.Record(c.ctx, r.FirstChunk.Seconds(), c.firstChunk.series.find(origin, request, labelValues{response}).record...)
	}
	var input, output int64
	for i := range r.Attempts {
		if a := &r.Attempts[i]; a.Billed != call.Free {
			input, output = input+a.Tokens.Prompt(), output+a.Tokens[call.Output]
		}
	}
	if input+output > 0 {
		c.tokenUsage.instrument.Record(c.ctx, input, c.tokenUsage.series.find(origin, request, labelValues{response, "input"}).record...)
		c.tokenUsage.instrument.Record(c.ctx, output, c.tokenUsage.series.find(origin, request, labelValues{response, "output"}).record...)
	}
}
