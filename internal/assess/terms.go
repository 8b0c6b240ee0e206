package assess

import (
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
)

// termsOf gathers the conditions of a call that change its price. The record must have its provider and operation.
func termsOf(r *call.Record, x *outcome.Exchange) call.Terms {
	terms, usage, onBedrock := call.TermsKnown, &x.Message.Usage, r.Provider == call.ProviderBedrock
	add := func(term call.Terms, holds bool) {
		if holds {
			terms |= term
		}
	}
	add(call.TermBatch, r.Operation == call.OpBatchItem || usage.ServiceTier == "batch")
	add(call.TermFast, usage.Speed == "fast")
	add(call.TermUS, usage.InferenceGeo == "us")
	// On Bedrock's Messages route it is the body that names the model.
	add(call.TermRegional, x.Regional || onBedrock && modelname.IsRegionalOnBedrock(x.Asked))
	return terms
}
