"""Past one machine, on Ray. This needs the `ray` extra.

connection  joins a cluster, or starts a quiet one on this machine
scanning    checks a file's rows on Ray Data
serving     runs the server on Ray Serve
"""
