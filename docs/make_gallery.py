"""Regenerate the gallery: `python docs/make_gallery.py > docs/gallery.md`."""

from synthsets.cli.main import app

COMMANDS = [
    "zoology_multihop N8-H4-V4096",
    "zoology_mqar L64-N8-V8192",
    "metaothello delflank",
    "cogito_probe_arith strict-seq4096-fixed --index 1",
    "cogito_probe_bits seq1024",
    "cogito_probe_bind strict-seq1024",
    "cogito_probe_props strict-seq1024",
    "cogito_text_world id-seq1024 --index 4",
    "extremal salem_spencer --index 25",
]

print(
    "# Gallery\n\nOne row of each corpus, as `synthsets show` prints it. Made by `make_gallery.py`."
)
for command in COMMANDS:
    print(f"\n## {command.split()[0]}\n\n```text\n$ synthsets show {command}", flush=True)
    app(["show", *command.split()], standalone_mode=False)
    print("```")
