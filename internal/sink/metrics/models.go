package metrics

import (
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/pricing"
)

// evidence is the reason to believe that a model's name is real. It is also how
// many unlisted names may be held already, so that weak names cannot crowd out strong ones.
type evidence int

const (
	unproven evidence = 0
	// askedAndAnswered is weaker than answered, since a gateway may take any name.
	askedAndAnswered evidence = catalog.MaxUnlistedModels / 2
	answered         evidence = catalog.MaxUnlistedModels
)

// A modelLabel is a model as the claude.* metrics name it.
type modelLabel struct {
	name string
	// unlisted names are dropped before listed ones when a metric is full.
	unlisted bool
}

func (r *Recorder) model(prices *pricing.Table, provider, id string, proof evidence) modelLabel {
	if id == "" {
		return modelLabel{name: catalog.Unknown}
	}
	if prices.Lists(provider, id) {
		return modelLabel{name: id}
	}
	family := modelname.Family(id)
	if family == "" {
		return modelLabel{name: catalog.Other}
	}
	if prices.Lists(provider, family) {
		return modelLabel{name: family}
	}
	if kept, ok := r.families.admit(family, int(proof)); ok {
		return modelLabel{name: kept, unlisted: true}
	}
	if proof != unproven {
		r.overflowed(catalog.Model.Name)
	}
	return modelLabel{name: catalog.Other}
}

// modelID is the id as sent, for the gen_ai metrics. Where that cannot be kept, it is the family's label.
func (r *Recorder) modelID(id string, family modelLabel, proof evidence) string {
	if id == family.name || family.name == catalog.Other {
		return family.name
	}
	if id = modelname.WithoutAccount(id); id == "" {
		return family.name
	}
	// A failed call gets a little room too: its id may be a real one whose first call failed.
	if kept, ok := r.modelIDs.admit(id, catalog.MaxUnlistedModels/4+int(proof)); ok {
		return kept
	}
	return family.name
}
