"""The original pipeline's command line, on top of `synthsets.build` and `synthsets.push`.

A preflight builds, validates and decodes a few rows of every selected config. Then the chosen
mode runs. Uploads use your existing Hugging Face login.
"""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from datasets import load_from_disk

import synthsets
from synthsets.checks import check_integer
from synthsets.cli.options import exit_on_error, parse_size, print_in_any_encoding
from synthsets.hub.sync import sync_card
from synthsets.zoology_multihop.builder import H_VALUES, N_VALUES, ZoologyMultihop

CORPUS = ZoologyMultihop.NAME
SPLIT_DEFAULTS = ZoologyMultihop.recipe().config.split_defaults()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add_mode = parser.add_mutually_exclusive_group().add_argument
    add_flag = parser.add_argument
    add_mode("--dry-run", action="store_true", help="stop after the preflight")
    add_mode(
        "--local-only", action="store_true", help="write OUTPUT_DIR/<config> (the default mode)"
    )
    add_mode("--push", action="store_true", help="upload to --repo-id, keeping no local copy")
    add_flag("--n-values", type=int, nargs="+", default=N_VALUES, help="edges per row")
    add_flag("--h-values", type=int, nargs="+", default=H_VALUES, help="edges per chain")
    for split, defaults in SPLIT_DEFAULTS.items():
        add_flag(
            f"--{split}-size", type=int, default=defaults.rows, help="rows; 0 leaves the split out"
        )
        add_flag(f"--{split}-seed", type=int, default=defaults.seed, help=f"seed of {split}")
    add_flag("--output-dir", type=Path, default="zoology_multihop_data", help="for --local-only")
    add_flag("--cache-dir", type=Path, help="where --push keeps files until they are uploaded")
    add_flag("--repo-id", help="required to push or sync")
    add_flag(
        "--overwrite-local", action="store_true", help="replace splits made with other options"
    )
    add_flag("--overwrite-hub", action="store_true", help="the same, for --push")
    add_flag("--max-shard-size", default="500MB", help="before compression")
    add_flag(
        "--preflight-samples", type=int, default=32, help="rows of each split in the preflight"
    )
    add_flag("--examples-per-config", type=int, default=1, help="rows to print decoded")
    add_flag(
        "--max-decoded-items", type=int, default=8, help="records and queries to print per row"
    )
    add_flag(
        "--sync-hub-metadata",
        action="store_true",
        help="rebuild the card's config list from the repo's files, alone or after --push",
    )
    arguments = parser.parse_args()
    if (arguments.push or arguments.sync_hub_metadata) and not arguments.repo_id:
        parser.error("--push and --sync-hub-metadata need --repo-id")
    if arguments.sync_hub_metadata and (arguments.dry_run or arguments.local_only):
        parser.error(
            "--sync-hub-metadata writes to the Hub, which --dry-run and --local-only never do"
        )
    return arguments


def preflight(arguments: argparse.Namespace, configs: list[str], seeds: dict[str, int]) -> None:
    """Build, validate and print a few rows of each config, in a temporary folder."""
    samples = check_integer("--preflight-samples", arguments.preflight_samples, 1)
    examples = check_integer("--examples-per-config", arguments.examples_per_config, 0)
    max_items = check_integer("--max-decoded-items", arguments.max_decoded_items, 1)
    with TemporaryDirectory() as folder:
        synthsets.build(CORPUS, configs, out=folder, format="arrow", rows=samples, seed=seeds)
        for config in configs:
            builder = ZoologyMultihop.recipe(config)
            splits = load_from_disk(f"{folder}/{config}")
            for dataset in splits.values():
                builder.validate(dataset)
            print(f"Preflight of {config}: {samples} valid rows in each split")
            for row in splits["train"].take(min(examples, samples)):
                print(builder.describe(row, max_items=max_items), end="\n\n")


def generate(arguments: argparse.Namespace) -> None:
    """Run the preflight. Then push the rows or write them locally, unless this is a dry run."""
    configs = [f"N{n}-H{h}-V4096" for n, h in product(arguments.n_values, arguments.h_values)]
    rows = {split: getattr(arguments, f"{split}_size") for split in SPLIT_DEFAULTS}
    seeds = {split: getattr(arguments, f"{split}_seed") for split in SPLIT_DEFAULTS}
    ZoologyMultihop.recipe(rows=rows, seed=seeds)  # refuses a bad size before the preflight
    options: dict[str, Any] = {
        "splits": [split for split in SPLIT_DEFAULTS if rows[split]],
        "max_shard_bytes": parse_size(arguments.max_shard_size),
        "rows": rows,
        "seed": seeds,
    }
    preflight(arguments, configs, seeds)
    if arguments.push:
        options |= {"cache_dir": arguments.cache_dir, "overwrite": arguments.overwrite_hub}
        print(synthsets.push(CORPUS, arguments.repo_id, configs, **options))
    elif not arguments.dry_run:
        options |= {"out": arguments.output_dir, "overwrite": arguments.overwrite_local}
        for part in synthsets.build(CORPUS, configs, format="arrow", **options):
            print(f"{arguments.output_dir / part.location}: {part.rows:,} rows")


@exit_on_error(resumes=True)
def main() -> None:
    print_in_any_encoding()
    arguments = parse_arguments()
    if arguments.push or not arguments.sync_hub_metadata:
        generate(arguments)
    if arguments.sync_hub_metadata:
        configs = sync_card(CORPUS, arguments.repo_id)
        print("The card lists:", ", ".join(configs) or "no configs")


if __name__ == "__main__":
    main()
