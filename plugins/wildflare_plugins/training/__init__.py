"""What `wildflare train` and `wildflare export` run. Most of it needs the `train` extra.

safety/, hallucination/, entailment/, fox1/     the recipes; each `recipe` has its steps in order
job                                             what each is told
files, rows, answers                            read labelled files
pretrained, deberta, hardware                   open a model in torch, and run it quickly
batches, loop, logistic                         train the encoders
export, graph, tracing, branching, publishing   write an ONNX folder, and check it against its source
"""
