package metrics

import (
	"context"
	"slices"
	"strconv"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// A counting is one record on its way into the instruments.
type counting struct {
	*Counter
	ctx    context.Context
	record *call.Record
	origin *origin
	// proof is for the models that ran.
	proof evidence
}

// Count measures a record under the declared labels, which must have passed catalog.CheckUserLabels.
func (c *Counter) Count(ctx context.Context, r *call.Record, declared []string) {
	one := counting{Counter: c, ctx: ctx, record: r, origin: c.originOf(r, declared)}
	one.countCall()
}

func (c *counting) countCall() {
	r := c.record
	workspace := c.bound(c.workspace, r.Workspace)
	askedProof := unproven
	if r.Outcome == call.Completed {
		c.proof, askedProof = answered, askedAndAnswered
	}
	served := c.ran(r.ServedModel)
	asked := served
	if r.Model.Name != r.ServedModel.Name {
		asked = c.model(r.Model, askedProof)
	}

	c.add(catalog.Requests, 1, asked, labelValues{workspace, r.Outcome})
	if r.Retry {
		c.add(catalog.Retries, 1, asked, labelValues{})
	}
	if r.Stalled {
		c.add(catalog.Stalls, 1, asked, labelValues{})
	}
	if r.Operation == call.OpMessages && r.Outcome == call.Completed {
		c.add(catalog.AnswerTime, r.Duration.Seconds(), served, labelValues{})
	}
	failure := ""
	switch e := r.Error; r.Outcome {
	case call.Errored:
		failure = c.bound(c.errorType, e.Type)
		c.add(catalog.Errors, 1, asked, labelValues{workspace, e.Class, failure, c.bound(c.status, strconv.Itoa(e.Status)), e.Cause})
	case call.Canceled, call.Unreadable:
		failure = r.Outcome
	}
	if r.StopReason != "" {
		resumable := ""
		if r.Resumable {
			resumable = "true"
		}
		c.add(catalog.StopReasons, 1, asked, labelValues{c.bound(c.stopReason, r.StopReason), resumable})
	}
	if r.Anomaly != "" {
		c.add(catalog.Anomalies, 1, asked, labelValues{r.Anomaly})
	}
	if f := r.Fallback; f.Via != "" {
		c.add(catalog.Fallbacks, 1, asked, labelValues{c.ran(f.Model).name, f.Via, f.Result})
	}
	c.countTurn(asked)
	for i := range r.Attempts {
		c.countAttempt(&r.Attempts[i])
	}
	if r.Operation == call.OpMessages {
		c.recordGenAI(modelLabel{c.modelID(r.Model, asked, askedProof), asked.unlisted}, served, failure)
	}
}

// countTurn counts what linking found.
func (c *counting) countTurn(asked modelLabel) {
	r := c.record
	if slices.Contains(catalog.Mistake.Values, r.Mistake) {
		c.add(catalog.Mistakes, 1, asked, labelValues{r.Mistake})
		c.add(catalog.MistakeCost, r.Usage().CostUSD, asked, labelValues{r.Mistake})
	}
	if slices.Contains(catalog.CacheMiss.Values, r.CacheMiss) {
		c.add(catalog.CacheMisses, 1, asked, labelValues{r.CacheMiss})
		c.add(catalog.Wasted, r.WastedUSD, asked, labelValues{r.CacheMiss})
	}
}

func (c *counting) ran(m call.Model) modelLabel { return c.model(m, c.proof) }

func (c *counting) add(to *catalog.Metric, amount float64, model modelLabel, values labelValues) {
	if amount > 0 {
		c.sets[to].find(c.origin, model, values).Measure(c.ctx, c.record.Time, amount)
	}
}

// observe is for the histograms, which have no declared labels.
func (c *counting) observe(in *catalog.Metric, value float64, model modelLabel, values labelValues) {
	c.sets[in].find(c.origin.bare, model, values).Measure(c.ctx, c.record.Time, value)
}

func (c *counting) countAttempt(a *call.Attempt) {
	model, category := c.ran(a.Model), c.bound(c.category, a.Category)
	if d := a.Refusal; a.Refused() {
		c.add(catalog.Refusals, 1, model, labelValues{category, d.Phase, a.Billed, strconv.Itoa(d.Iteration), d.Result})
	}
	for i, n := range a.Tokens {
		if n > 0 {
			values := labelValues{catalog.TokenType.Values[i], a.Kind, a.Billed, category}
			c.add(catalog.Tokens, float64(n), model, values)
			c.add(catalog.Cost, a.TokenCostUSD[i], model, values)
		}
	}
	c.add(catalog.UnpricedTokens, float64(a.UnpricedTokens), model, labelValues{})
	for _, tool := range a.Tools {
		c.add(catalog.ServerToolRequests, float64(tool.Requests), model, labelValues{c.bound(c.tool, tool.Name)})
		c.add(catalog.Cost, tool.CostUSD, model, labelValues{tool.Name, a.Kind, a.Billed, category})
	}
}

func (c *counting) recordGenAI(request, served modelLabel, failure string) {
	r, response := c.record, ""
	if r.ServedModel.ID != "" {
		response = c.modelID(r.ServedModel, served, c.proof)
	}
	c.observe(catalog.Duration, r.Duration.Seconds(), request, labelValues{response, failure})
	if r.FirstChunk > 0 {
		c.observe(catalog.TimeToFirstChunk, r.FirstChunk.Seconds(), request, labelValues{response})
	}
	var input, output int64
	for i := range r.Attempts {
		if a := &r.Attempts[i]; a.Billed != call.Free {
			input, output = input+a.Tokens.Prompt(), output+a.Tokens[call.Output]
		}
	}
	if input+output > 0 {
		c.observe(catalog.TokenUsage, float64(input), request, labelValues{response, "input"})
		c.observe(catalog.TokenUsage, float64(output), request, labelValues{response, "output"})
	}
}
