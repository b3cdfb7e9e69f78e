"""`reshape`: rewrites a graph so that a size which was frozen at export becomes dynamic."""
