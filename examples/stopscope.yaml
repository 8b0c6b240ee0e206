# exporter --config=examples/stopscope.yaml
# The fields are described in docs/configuration.md.
version: 1

upstreams: # called as http://127.0.0.1:4380/via/NAME
  bedrock-eu:
    url: https://bedrock-runtime.eu-west-1.amazonaws.com
    sign: sigv4
    # token_file: bedrock-tokens.txt # needed to serve other machines
  foundry:
    url: https://example.services.ai.azure.com/anthropic
  gateway:
    url: http://127.0.0.1:4000
    provider: litellm

keys: # by fingerprint: printf %s "$KEY" | sha256sum | cut -c1-12
  3f9a1c0b7d2e:
    name: checkout-prod
    job: checkout
    labels:
      team: payments
  123456789012: {name: nightly-evals, labels: {team: recherche-générale}}

budgets:
  - {name: everything, usd: 20000, period: month}
  - {name: payments, match: {label.team: payments}, usd: 5000, period: month}
  - {name: evals, match: {job: [nightly-evals, red-team]}, usd: 150, period: day}

alerts:
  - {match: {job: red-team}, unrescued_share: 1} # its refusals are normal
