"""Checks a sentence against evidence, for `hallucination` and `evidence`.

english     word lists and a stemmer
chatter     the parts of a sentence that claim nothing
values      numbers, dates, names and addresses, and when two agree
quantities  reads numbers and dates
names       reads names and addresses
statements  a sentence as clauses, words and values
sources     cuts a source into sentences
layouts     reads lists, tables and JSON
index       the evidence, ready to search
rivals      which value the evidence has in a claim's place
negations   which fact a claim turns round
arithmetic  whether a figure follows from others
doubts      what can be held against a sentence
checker     runs the exact checks on a sentence
excerpts    the sentences of the evidence that a model reads
replies     checks a bare yes or no
words       a text as keys, vectors and traits
alignment   measures how each word of a claim fits the evidence
aligner     asks the shipped model, which reads those measures
entailment  asks an NLI model
judging     what those two have in common
detection   joins a model's opinion to the exact checks

Those modules compile patterns, so plugins import them only when they run.
"""

CONTRADICTED, UNSUPPORTED = LABELS = ("contradicted", "unsupported")
THRESHOLD = 0.5
