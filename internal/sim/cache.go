package sim

import (
	"hash/fnv"
	"maps"
	"strings"
	"time"
)

const (
	cacheLifetime = 5 * time.Minute
	// shortestCached and lookBack are in tokens and in blocks.
	shortestCached = 1024
	lookBack       = 20
)

// A Cache is one workspace's prompt cache. The zero value is empty.
type Cache struct {
	// expiry is by the hash of a prefix.
	expiry  map[uint64]time.Time
	sweepAt int
}

// A prefix is a prompt up to the end of some block.
type prefix struct {
	hash       uint64
	tokens     int
	breakpoint bool
}

// prefixes run tools, system, messages, so that a change loses its own level and all later ones.
func (p *Prompt) prefixes(model Model) (all []prefix) {
	hash, tokens := fnv.New64a(), 0
	add := func(text string, more int, breakpoint bool) {
		_, _ = hash.Write([]byte(text + "\x00"))
		tokens += more
		all = append(all, prefix{hash.Sum64(), tokens, breakpoint})
	}
	add(model.Family+strings.Join(p.Tools, ","), len(p.Tools)*tokensPerTool, false)
	add(p.System, p.SystemTokens, true)
	add(p.ToolChoice, 0, false)
	for i, m := range p.messages {
		add(string(m.encoded), m.tokens, i == len(p.messages)-1)
	}
	return all
}

// use reads the longest prefix that it holds, and writes the rest.
func (c *Cache) use(p *Prompt, model Model, now time.Time) Usage {
	prefixes := p.prefixes(model)
	total := prefixes[len(prefixes)-1].tokens
	if p.Uncached || total < shortestCached {
		return Usage{Input: total}
	}
	c.sweep(now)
	var read prefix
	for i, at := range prefixes {
		if (at.breakpoint || i >= len(prefixes)-lookBack) && c.expiry[at.hash].After(now) {
			read = at
		}
	}
	for _, at := range prefixes {
		if at.breakpoint && at.tokens >= shortestCached || at == read {
			c.expiry[at.hash] = now.Add(cacheLifetime)
		}
	}
	return Usage{CacheRead: read.tokens, CacheWrite5m: total - read.tokens}
}

func (c *Cache) sweep(now time.Time) {
	if c.expiry == nil {
		c.expiry = map[uint64]time.Time{}
	}
	if len(c.expiry) > c.sweepAt {
		maps.DeleteFunc(c.expiry, func(_ uint64, expiry time.Time) bool { return expiry.Before(now) })
		c.sweepAt = 2 * len(c.expiry)
	}
}
