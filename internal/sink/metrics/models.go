package metrics

import (
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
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

func (c *Counter) model(m call.Model, proof evidence) modelLabel {
	switch {
	case m.Name == "":
		return modelLabel{name: catalog.Unknown}
	case m.Listed:
		return modelLabel{name: m.Name}
	}
	if kept, ok := c.families.admit(m.Name, int(proof)); ok {
		return modelLabel{name: kept, unlisted: true}
	}
	if proof != unproven {
		c.Overflowed(catalog.Model.Name)
	}
	return modelLabel{name: catalog.Other}
}

// modelID is the id as sent, for the gen_ai metrics. Where that cannot be kept, it is the family's label.
func (c *Counter) modelID(m call.Model, family modelLabel, proof evidence) string {
	if m.ID == "" || m.ID == family.name || family.name == catalog.Other {
		return family.name
	}
	// A failed call gets a little room too: its id may be a real one whose first call failed.
	if kept, ok := c.modelIDs.admit(m.ID, catalog.MaxUnlistedModels/4+int(proof)); ok {
		return kept
	}
	return family.name
}
