# Claude API list prices in US dollars per million tokens. docs/cost.md gives the format.
version: 1
as_of: 2026-12-25

batch_factor: 0.5
govcloud_factor: 1.2 # Second-hand.
web_search_per_thousand: 10

models:
  claude-fable-5-2: &fable-5-2
    {input: 8, output: 40, cache_read: 0.20, cache_write_5m: 10, cache_write_1h: 16, us_factor: 1.1, regional_factor: 1.1,
     fast: {input: 16, output: 80, cache_read: 0.40, cache_write_5m: 20, cache_write_1h: 32}}
  claude-mythos-5-2: *fable-5-2
  claude-fable-5-1: &fable-5-1
    {input: 10, output: 50, cache_read: 0.25, cache_write_5m: 12.50, cache_write_1h: 20, us_factor: 1.1, regional_factor: 1.1}
  claude-mythos-5-1: *fable-5-1
  claude-fable-5: &fable-5
    {input: 10, output: 50, cache_read: 1, cache_write_5m: 12.50, cache_write_1h: 20, us_factor: 1.1, regional_factor: 1.1}
  claude-mythos-5: *fable-5

  # Its cache prices are second-hand, and its fast price is not known.
  claude-opus-5-6:
    {input: 4, output: 20, cache_read: 0.20, cache_write_5m: 5, cache_write_1h: 8, us_factor: 1.1, regional_factor: 1.1}
  claude-opus-5-5:
    {input: 4, output: 20, cache_read: 0.20, cache_write_5m: 5, cache_write_1h: 8, us_factor: 1.1, regional_factor: 1.1,
     fast: {input: 8, output: 40, cache_read: 0.40, cache_write_5m: 10, cache_write_1h: 16}}
  claude-opus-5:
    {input: 5, output: 25, cache_read: 0.50, cache_write_5m: 6.25, cache_write_1h: 10, us_factor: 1.1, regional_factor: 1.1,
     fast: {input: 10, output: 50, cache_read: 1, cache_write_5m: 12.50, cache_write_1h: 20}}
  # Its fast mode was to end on 2026-11-30.
  claude-opus-4-8: &opus-4-8
    {input: 5, output: 25, cache_read: 0.50, cache_write_5m: 6.25, cache_write_1h: 10, us_factor: 1.1, regional_factor: 1.1}
  claude-opus-4-7: *opus-4-8
  claude-opus-4-6: *opus-4-8
  claude-opus-4-5:
    {input: 5, output: 25, cache_read: 0.50, cache_write_5m: 6.25, cache_write_1h: 10, regional_factor: 1.1, retires: 2027-01-22}

  # Its cache prices are second-hand.
  claude-sonnet-5-6:
    {input: 2, output: 10, cache_read: 0.10, cache_write_5m: 2.50, cache_write_1h: 4, us_factor: 1.1, regional_factor: 1.1}
  claude-sonnet-5-5:
    {input: 2, output: 10, cache_read: 0.10, cache_write_5m: 2.50, cache_write_1h: 4, us_factor: 1.1, regional_factor: 1.1}
  claude-sonnet-5:
    {input: 2, output: 10, cache_read: 0.20, cache_write_5m: 2.50, cache_write_1h: 4, us_factor: 1.1, regional_factor: 1.1}
  claude-sonnet-4-6:
    {input: 3, output: 15, cache_read: 0.30, cache_write_5m: 3.75, cache_write_1h: 6, us_factor: 1.1, regional_factor: 1.1}
  claude-sonnet-4-5:
    {input: 3, output: 15, cache_read: 0.30, cache_write_5m: 3.75, cache_write_1h: 6, regional_factor: 1.1}

  claude-haiku-5-5:
    {input: 0.10, output: 0.50, cache_read: 0.01, cache_write_5m: 0.125, cache_write_1h: 0.20, us_factor: 1.1, regional_factor: 1.1,
     long_prompt_above: 100000,
     long_prompt: {input: 0.50, output: 2.50, cache_read: 0.05, cache_write_5m: 0.625, cache_write_1h: 1}}
  claude-haiku-4-5:
    {input: 1, output: 5, cache_read: 0.10, cache_write_5m: 1.25, cache_write_1h: 2, regional_factor: 1.1}

  # Only the clouds still serve these.
  claude-opus-4-1: &opus-4-1
    {input: 15, output: 75, cache_read: 1.50, cache_write_5m: 18.75, cache_write_1h: 30}
  claude-opus-4: *opus-4-1
  claude-sonnet-4:
    {input: 3, output: 15, cache_read: 0.30, cache_write_5m: 3.75, cache_write_1h: 6}
  claude-3-5-haiku:
    {input: 0.80, output: 4, cache_read: 0.08, cache_write_5m: 1, cache_write_1h: 1.60}
