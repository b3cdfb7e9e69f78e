"""Makes a profile file for MiniLM, fills it in and checks it. Takes the model's path."""

import sys
from pathlib import Path

import dims64

model, path = sys.argv[1], Path("profiles.toml")

template = dims64.profile_template(model)
with path.open("x", encoding="utf-8") as file:
    file.write(template)
print(template)

try:
    dims64.load_profiles(path)
except dims64.ProfileError as error:
    print("refused:", error)

queries = dims64.Profile({"batch_size": 1, "sequence_length": (1, 16, 64)}, name="queries")
documents = dims64.Profile(
    {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}, name="documents"
)
dims64.save_profiles([queries, documents], path, overwrite=True)

for profile in dims64.check(model, dims64.load_profiles(path)).profiles:
    print(f"{profile.name}: input_ids up to {profile.inputs['input_ids'].max}")
