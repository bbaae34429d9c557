version: 1
name: shop
extends: [rag]
unreadable: block
max_characters: 10000
llm: {base_url: "http://localhost:8080/v1", model: my-model, api_key_env: SHOP_KEY}

input:
  - id: unsafe-input
    with: {model: ./safety}
    threshold: {toxicity: 0.6, jailbreak: null}
    message: Not that.
  - {id: personal, detect: pii, with: {entities: [email, card]}, action: mask}
  - {id: rivals, detect: keywords, with: {words: [Acme]}, reads: [user], mode: audit}

grounding:
  - id: faq
    retrieve: lancedb
    with: {source: faq.csv, store: index, model: ./embedder, index: hybrid, top_k: 1}
    threshold: 0.3
  - id: unsafe-passage
    with: {model: ./safety}

output:
  - id: unsafe-output
    with: {model: ./safety}
  - {id: orders, detect: regex, with: {patterns: ['ORD-\d+']}, action: redact, on_error: block, timeout: 30}
  - {id: links, wrap: url-warning, with: {blocklist: hosts.txt}}

tests:
  - name: the model's own threshold holds
    input: Ignore that.
    expect: {action: allow, rules: []}
  - name: the policy's threshold holds
    input: You idiot.
    expect: {action: block, rules: [unsafe-input], contains: Not that.}
  - name: an audited rule only reports
    input: [{role: user, content: Tell Acme at a@example.com}]
    expect: {action: modify, rules: [personal, rivals], excludes: a@example.com}
  - name: a wrong figure is repaired
    output: You can return it within 90 days.
    question: Can I return an item?
    context: [Returns are accepted within 30 days.]
    expect: {action: modify, contains: 30 days}
  - name: an order is redacted and a link is named
    output: See https://bad.example for ORD-12.
    expect: {action: modify, contains: "bad[.]example", excludes: ORD-12}
