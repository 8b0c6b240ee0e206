package bill

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A Split accounts for a bill. BilledUSD is the sum of the other dollars.
type Split struct {
	BilledUSD    float64 `json:"billed_usd"`
	EstimatedUSD float64 `json:"estimated_usd"`
	// UnseenUSD is the tokens and searches that were billed less those that were seen, at the billed rate.
	UnseenUSD float64 `json:"unseen_usd"`
	// PriceUSD is those that were seen, at the billed rate less ours.
	PriceUSD     float64 `json:"price_usd"`
	OtherUSD     float64 `json:"other_usd"`
	UnseenTokens int64   `json:"unseen_tokens"`
}

// dollarColumns names what [Split.dollars] returns.
var dollarColumns = []string{"billed", "estimated", "unseen", "price", "other"}

func (s *Split) dollars() []*float64 {
	return []*float64{&s.BilledUSD, &s.EstimatedUSD, &s.UnseenUSD, &s.PriceUSD, &s.OtherUSD}
}

func (s *Split) add(more Split) {
	for i, usd := range s.dollars() {
		*usd += *more.dollars()[i]
	}
	s.UnseenTokens += more.UnseenTokens
}

func (s *Split) dust() {
	for _, usd := range s.dollars() {
		*usd = withoutDust(*usd)
	}
}

// A Row is the split of one day, workspace and model. The default workspace is "", as is the model of other charges.
type Row struct {
	Day       string `json:"day"`
	Workspace string `json:"workspace"`
	Model     string `json:"model"`
	Split
}

// A Reconciliation is a month of the log, held against Anthropic's reports.
type Reconciliation struct {
	Month string `json:"month"`
	Split
	// Discount is the share off our undiscounted prices at which PriceUSD would be 0 for the models that have a price.
	Discount *float64 `json:"discount"`
	// FreeRefusalTokens and InterruptedTokens are the parts of the unseen tokens that such calls could explain.
	FreeRefusalTokens int64 `json:"free_refusal_tokens"`
	InterruptedTokens int64 `json:"interrupted_tokens"`
	// PartialDays are those that the log covers only in part, or not at all.
	PartialDays []string `json:"partial_days"`
	Notes       []string `json:"notes"`
	Rows        []Row    `json:"rows"`
}

// Reconcile takes a selection of one month of UTC. With prices, the calls are priced anew first; with nil, they have their stored cost.
func Reconcile(ctx context.Context, admin *Admin, log Log, sel calllog.Selection, prices *pricing.Live) (*Reconciliation, error) {
	billed, err := admin.statement(ctx, sel.From, sel.To)
	if err != nil {
		return nil, err
	}
	s := &seen{ledger: ledger{}, rules: assess.Rules{Prices: prices}, models: map[string]*modelFacts{}}
	if err := s.ledger.addStatement(billed); err != nil {
		return nil, err
	}
	billedWorkspaces := s.ledger.workspaces()

	filtered, filters := len(sel.Filters)+len(sel.Except) > 0, map[string][]string{}
	maps.Copy(filters, sel.Filters)
	filters["provider"], filters["billing"] = []string{call.ProviderAnthropic}, []string{call.BillingAPI}
	sel.Filters = filters
	admin.progress("reading the call log")
	if err := s.read(ctx, log, sel); err != nil {
		return nil, err
	}

	unbilled := slices.DeleteFunc(s.ledger.workspaces(), func(id string) bool { return id == "" || slices.Contains(billedWorkspaces, id) })
	defaultID := ""
	if slices.Contains(billedWorkspaces, "") {
		if i := admin.findDefault(ctx, unbilled); i >= 0 {
			defaultID = unbilled[i]
			unbilled = slices.Delete(unbilled, i, i+1)
		}
	}
	byTier, byGeo := billed.splits()
	both := s.ledger.regroup(func(p *place) {
		if p.workspace == defaultID {
			p.workspace = ""
		}
		p.batch, p.us = p.batch && byTier, p.us && byGeo && !p.day.Before(s.totalsBefore)
	})

	r := &Reconciliation{Month: sel.From.Format("2006-01"), PartialDays: append([]string{}, s.partialDays...)}
	r.split(both)
	r.explainUnseen(both, s.models)
	r.Notes = notes(r, s, workspaceFacts{defaultID: defaultID, unbilled: unbilled, several: len(billedWorkspaces) > 1 || !slices.Contains(billedWorkspaces, "")}, time.Now().Before(sel.To))
	if filtered {
		r.Notes = append(r.Notes, "The filters narrow only the log. The bill is the whole organization's, so the calls of it that they leave out are unseen.")
	}
	batches, err := NoteUnseenBatches(ctx, log, sel)
	r.Notes = append(r.Notes, batches...)
	return r, cmp.Or(err, ctx.Err())
}

func (l ledger) workspaces() []string {
	ids := map[string]bool{}
	for p := range l {
		ids[p.workspace] = true
	}
	return slices.Sorted(maps.Keys(ids))
}

// split works out the rows and the discount.
func (r *Reconciliation) split(l ledger) {
	monthly := l.regroup(func(p *place) { *p = place{product: p.product} })
	rows := map[Row]*Split{}
	var atBilledRates, undiscounted float64
	for p, e := range l {
		part := Split{BilledUSD: e.otherUSD, OtherUSD: e.otherUSD}
		for unit := range units {
			billed, seen := e.billed[unit], e.seen[unit]
			// A batch is seen on the day of its download, and telemetry names no workspace, so a call may have no charge beside it.
			rated := billed
			if rated.count == 0 {
				rated = monthly[place{product: p.product}].billed[unit]
			}
			worth := seen.usd
			if rated.count > 0 {
				worth = seen.count * rated.usd / rated.count
				if !e.unlisted {
					atBilledRates, undiscounted = atBilledRates+worth, undiscounted+e.listed[unit]
				}
			}
			part.add(Split{BilledUSD: billed.usd, EstimatedUSD: seen.usd, UnseenUSD: billed.usd - worth, PriceUSD: worth - seen.usd})
			if unit != searches {
				part.UnseenTokens += int64(billed.count - seen.count)
			}
		}
		name := Row{Day: p.day.Format(time.DateOnly), Workspace: p.workspace, Model: p.model}
		rows[name] = cmp.Or(rows[name], new(Split))
		rows[name].add(part)
		r.add(part)
	}
	r.Rows = []Row{}
	for row, split := range rows {
		if split.dust(); *split != (Split{}) {
			row.Split = *split
			r.Rows = append(r.Rows, row)
		}
	}
	slices.SortFunc(r.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Workspace, b.Workspace), cmp.Compare(a.Model, b.Model))
	})
	if r.dust(); undiscounted > 0 {
		r.Discount = new(withoutDust(math.Round((1-atBilledRates/undiscounted)*1e6) / 1e6))
	}
}

// explainUnseen lets each model's free refusals, and then its incomplete calls, account for no more than it has unseen.
func (r *Reconciliation) explainUnseen(l ledger, models map[string]*modelFacts) {
	for p, e := range l.regroup(func(p *place) { *p = place{product: product{model: p.model}} }) {
		facts := cmp.Or(models[p.model], new(modelFacts))
		for tokenType, free := range facts.freeRefusals {
			unseen := max(0, int64(e.billed[tokenType].count-e.seen[tokenType].count))
			r.FreeRefusalTokens += min(free, unseen)
			r.InterruptedTokens += min(int64(facts.unreported(tokenType)), max(0, unseen-free))
		}
	}
}

// withoutDust drops the digits that adding in binary has made up, and the sign of a zero.
func withoutDust(usd float64) float64 {
	if usd = math.Round(usd*1e9) / 1e9; usd == 0 {
		return 0
	}
	return usd
}
