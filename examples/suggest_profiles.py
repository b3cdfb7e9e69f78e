"""Chooses MiniLM's profiles for a made-up log of queries and documents. Takes the model's path."""

import random
import sys
from pathlib import Path

import dims64

model = sys.argv[1]

rng = random.Random(0)
queries = [(1, 2 + int(rng.lognormvariate(2.3, 0.5))) for _ in range(8000)]
documents = [(rng.choice([8, 16, 32]), int(rng.lognormvariate(5.2, 0.45))) for _ in range(2000)]
rows = "".join(f"{batch},{length}\n" for batch, length in queries + documents)
Path("requests.csv").write_text("batch_size,sequence_length\n" + rows)

suggestion = dims64.suggest(model, "requests.csv", count=3)
print(suggestion)

suggestion.save("profiles.toml")
dims64.check(model, dims64.load_profiles("profiles.toml"))
print("wrote profiles.toml, which passes the check")
