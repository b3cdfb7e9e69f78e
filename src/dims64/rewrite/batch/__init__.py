"""Makes the batch dynamic, by following its rows through the graph.

Every tensor is either shared, which means the same for all rows and left as it was, or holds rows
in a known `Layout`. An operator that rows reach must have a rule that keeps them apart, or the
model is refused. So the result is right by construction, whether or not it is verified.
"""
