package assess

import (
	"strings"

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
	add(call.TermFast, usage.Speed == "fast" || usage.Speed == "" && (modelname.IsFast(x.Asked) || modelname.IsFast(x.Message.Model)))
	add(call.TermUS, usage.InferenceGeo == "us")
	// On Bedrock's Messages route it is the body that names the model.
	add(call.TermRegional, x.Regional || onBedrock && modelname.IsRegionalOnBedrock(x.Asked) || modelname.IsRegionalOnBedrock(x.Head.RoutedModel))
	add(call.TermGovCloud, x.GovCloud || modelname.IsOnGovCloud(x.Asked) || modelname.IsOnGovCloud(x.Head.RoutedModel))
	add(call.TermCached, x.Head.Cached)
	add(call.TermPriority, strings.HasPrefix(usage.ServiceTier, "priority"))
	return terms
}
