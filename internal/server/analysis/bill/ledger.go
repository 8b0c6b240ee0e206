package bill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
)

// The things that have a rate are the types of token, and then web searches.
const (
	searches = call.TokenTypes
	units    = searches + 1
)

// reportedTypes are the cost report's names for the types of token.
var reportedTypes = []string{
	call.Input: "uncached_input_tokens", call.Output: "output_tokens", call.CacheRead: "cache_read_input_tokens",
	call.CacheWrite5m: "cache_creation.ephemeral_5m_input_tokens", call.CacheWrite1h: "cache_creation.ephemeral_1h_input_tokens",
}

// A product is what one set of rates is for.
type product struct {
	model     string
	batch, us bool
}

// A place is a product on one day, in one workspace. The default workspace is "".
type place struct {
	day       time.Time
	workspace string
	product
}

// An amount is so many tokens or searches, and what they cost.
type amount struct{ count, usd float64 }

func (a *amount) add(more amount) { a.count, a.usd = a.count+more.count, a.usd+more.usd }

// An entry has both sides' figures for a place.
type entry struct {
	billed, seen [units]amount
	// listed is what was seen, before any discount. unlisted is set if some of it has no price even then.
	listed   [units]float64
	unlisted bool
	otherUSD float64
}

func (e *entry) add(more *entry) {
	for u := range units {
		e.billed[u].add(more.billed[u])
		e.seen[u].add(more.seen[u])
		e.listed[u] += more.listed[u]
	}
	e.unlisted, e.otherUSD = e.unlisted || more.unlisted, e.otherUSD+more.otherUSD
}

type ledger map[place]*entry

func (l ledger) at(p place) *entry {
	e := l[p]
	if e == nil {
		e = new(entry)
		l[p] = e
	}
	return e
}

// regroup adds up the entries whose places become the same.
func (l ledger) regroup(move func(*place)) ledger {
	next := ledger{}
	for p, e := range l {
		move(&p)
		next.at(p).add(e)
	}
	return next
}

func (l line) placeOn(day time.Time) place {
	model := cmp.Or(modelname.Family(l.Model), l.Model)
	return place{day, call.CleanText(l.Workspace), product{call.CleanText(model), l.Tier == "batch", l.Geo == "us"}}
}

// isPriority picks out what the usage report has and the cost report leaves out.
func (l line) isPriority() bool { return strings.HasPrefix(l.Tier, "priority") }

// addStatement books Anthropic's side.
func (l ledger) addStatement(s statement) error {
	type workspaceDay struct {
		day       time.Time
		workspace string
	}
	searched := map[workspaceDay][]usageLine{}
	for _, b := range s.usage {
		for _, u := range b.Lines {
			if u.isPriority() {
				continue
			}
			e := l.at(u.placeOn(b.Day))
			for i, n := range [units]int64{u.Input, u.Output, u.CacheRead, u.CacheWrite.Short, u.CacheWrite.Long, u.ServerTools.Searches} {
				e.billed[i].count += float64(n)
			}
			if at := (workspaceDay{b.Day, u.Workspace}); u.ServerTools.Searches > 0 {
				searched[at] = append(searched[at], u)
			}
		}
	}
	for _, b := range s.cost {
		for _, c := range b.Lines {
			cents, err := c.Cents.Float64()
			if err != nil || c.Currency != "" && c.Currency != "USD" {
				return fmt.Errorf("the cost report has the amount %q %.10q on %s, which is not a number of US cents", c.Cents, c.Currency, b.Day.Format(time.DateOnly))
			}
			usd, tokenType := cents/100, slices.Index(reportedTypes, c.TokenType)
			switch users := searched[workspaceDay{b.Day, c.Workspace}]; {
			case c.CostType == "tokens" && tokenType >= 0:
				l.at(c.placeOn(b.Day)).billed[tokenType].usd += usd
			case c.CostType == "web_search" && len(users) > 0:
				l.shareSearches(b.Day, usd, users)
			case c.CostType == "web_search":
				l.at(c.placeOn(b.Day)).billed[searches].usd += usd
			default:
				l.at(c.placeOn(b.Day)).otherUSD += usd
			}
		}
	}
	return nil
}

// shareSearches divides a charge that names no model among the models that searched.
func (l ledger) shareSearches(day time.Time, usd float64, users []usageLine) {
	var all int64
	for _, u := range users {
		all += u.ServerTools.Searches
	}
	for _, u := range users {
		l.at(u.placeOn(day)).billed[searches].usd += usd * float64(u.ServerTools.Searches) / float64(all)
	}
}

// splits says whether both reports tell batches apart, and US inference. A rate needs the tokens and the cost of the same thing.
func (s statement) splits() (byTier, byGeo bool) {
	byTier, byGeo = true, true
	check := func(l line) { byTier, byGeo = byTier && l.Tier != "", byGeo && l.Geo != "" }
	for _, b := range s.usage {
		for _, u := range b.Lines {
			check(u.line)
		}
	}
	for _, b := range s.cost {
		for _, c := range b.Lines {
			if c.CostType == "tokens" {
				check(c.line)
			}
		}
	}
	return byTier, byGeo
}
