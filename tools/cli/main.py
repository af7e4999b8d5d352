"""The commands. Each imports what it needs when it runs, which keeps `--help` quick."""

import inspect
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal
from tabulate import tabulate

import synthsets
from synthsets._core.registry import builder_class, is_folder_name, is_installed_folder
from synthsets.cli import options as flags
from synthsets.cli.options import (
    corpus_options,
    exit_on_error,
    parse_lengths,
    parse_size,
    print_in_any_encoding,
)

__all__ = ["app"]

Command = Callable[..., None]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"synthsets {synthsets.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Synthetic research corpora, generated on demand."""
    print_in_any_encoding()


def _command(name: str | None = None, resumes: bool = False) -> Callable[[Command], Command]:
    """Register a command. `resumes` says whether running it again continues after Ctrl-C."""

    def register(function: Command) -> Command:
        # Unless it is given a summary, Typer cuts the docstring to fit on one line.
        summary = str(inspect.getdoc(function)).partition("\n")[0]
        return app.command(name, short_help=summary)(exit_on_error(resumes)(function))

    return register


def _print_table(rows: list[tuple[str, ...]]) -> None:
    print(tabulate(rows, tablefmt="plain", disable_numparse=True))


def _select_configs(corpus: str, configs: list[str] | None, all_configs: bool) -> list[str] | None:
    if all_configs and configs:
        raise ValueError("name configs or give --all, not both")
    return list(builder_class(corpus).builder_configs) if all_configs else configs


def _compile_shuffle_and_mix() -> None:
    import numpy as np

    from synthsets.loading import interleave
    from synthsets.loading.order import Shuffle

    Shuffle(2, seed=0, epoch=0)(np.arange(2))
    interleave.locate(interleave.plan_tree([1, 1], seed=0), np.arange(2))


@_command("list")
def list_corpora(
    corpus: Annotated[str | None, flags.argument("CORPUS")] = None,
) -> None:
    """List the corpora, or one corpus's configs with rows and size.

    CORPUS is a corpus's name or folder.
    """
    from synthsets.loading.card import config_summaries

    if corpus is not None:
        _print_table([("config", "rows", "size"), *config_summaries(builder_class(corpus))])
        return
    rows: list[tuple[str, ...]] = [("corpus", "configs", "default", "title")]
    for name in synthsets.corpora():
        corpus_class = builder_class(name)
        config_count = str(len(corpus_class.BUILDER_CONFIGS))
        title = corpus_class.CARD_DATA["pretty_name"]
        rows.append((name, config_count, corpus_class.DEFAULT_CONFIG_NAME, title))
    _print_table(rows)


@_command()
def show(
    corpus: flags.Corpus,
    config: Annotated[str | None, flags.argument("CONFIG")] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="The row's split.", show_default="the first")
    ] = None,
    index: Annotated[int, typer.Option(metavar="N", help="The row's index in its split.")] = 0,
    seed: flags.Seed = None,
    assignments: flags.Assignments = None,
) -> None:
    """Show one row, decoded for a person.

    CORPUS is a name from `synthsets list`, or a corpus's folder. With no CONFIG, the default config
    is used.
    """
    options = corpus_options(corpus, None, seed, assignments)
    builder = builder_class(corpus).recipe(config, **options)
    table = builder.table(split or builder.config.listed_splits[0], [index])
    print(builder.describe(table.to_pylist()[0]))


@_command(resumes=True)
def build(
    corpus: flags.Corpus,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    configs: flags.Configs = None,
    all_configs: flags.AllConfigs = False,
    splits: flags.Splits = None,
    rows: flags.Rows = None,
    seed: flags.Seed = None,
    assignments: flags.Assignments = None,
    format: Annotated[str, typer.Option(metavar="parquet|arrow|zarr")] = "parquet",
    workers: flags.Workers = None,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    max_shard_size: flags.ShardSize = flags.DEFAULT_SHARD_SIZE,
) -> None:
    """Generate or regenerate splits, and write them to a folder.

    CORPUS is a name from `synthsets list`, or a corpus's folder. With no CONFIG, the default config
    is built.

    The same command resumes a build that was stopped, and repairs one that is damaged. To
    regenerate a split with another seed or size, add --overwrite.
    """
    built_splits = synthsets.build(
        corpus,
        _select_configs(corpus, configs, all_configs),
        out=out,
        splits=splits,
        format=format,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        max_shard_bytes=parse_size(max_shard_size),
        **corpus_options(corpus, rows, seed, assignments),
    )
    _print_table(
        [
            (
                built.location,
                f"{built.rows:,} rows",
                decimal(built.bytes),
                f"{built.shards_written} of {built.shards} shards written",
            )
            for built in built_splits
        ]
    )


@_command()
def verify(
    path: Annotated[Path, flags.argument("PATH")],
    corpus: Annotated[
        str | None, typer.Option(metavar="NAME", help="The corpus of data made elsewhere.")
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="NAME", help="The config of data made elsewhere.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its split, if file names do not say.")
    ] = None,
    rows: flags.Rows = None,
    seed: flags.Seed = None,
    assignments: flags.Assignments = None,
) -> None:
    """Check a built folder, or data made elsewhere.

    PATH is a folder that `synthsets build` wrote. With --corpus, it may be any Parquet, Arrow or
    Zarr data.
    """
    options = corpus_options(corpus, rows, seed, assignments)
    result = synthsets.verify(path, corpus, config, split=split, **options)
    for finding in result.findings:
        print(finding)
    for problem in result.problems:
        print(f"Error: {problem}", file=sys.stderr)
    sys.exit(0 if result.ok else flags.EXIT_FAILED)


@_command(resumes=True)
def push(
    corpus: flags.Corpus,
    repo_id: Annotated[str, flags.argument("REPO")],
    configs: flags.Configs = None,
    all_configs: flags.AllConfigs = False,
    recipe_only: Annotated[
        bool,
        typer.Option("--recipe-only", help="Upload the code that makes the rows, and no data."),
    ] = False,
    wheels: Annotated[
        list[Path] | None,
        typer.Option(
            "--wheel", metavar="FILE", help="A wheel for a recipe's readers. May be repeated."
        ),
    ] = None,
    format: Annotated[str, typer.Option(metavar="parquet|zarr")] = "parquet",
    private: Annotated[bool, typer.Option("--private", help="Create a private repo.")] = False,
    revision: Annotated[
        str | None,
        typer.Option(
            metavar="BRANCH",
            help="The branch to push to. It is created if it is new.",
            show_default="main",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Build here and keep the files.")
    ] = None,
    splits: flags.Splits = None,
    rows: flags.Rows = None,
    seed: flags.Seed = None,
    assignments: flags.Assignments = None,
    workers: flags.Workers = None,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    max_shard_size: flags.ShardSize = flags.DEFAULT_SHARD_SIZE,
) -> None:
    """Publish rows or a recipe to the Hub, with your login.

    CORPUS is a name from `synthsets list`, or a corpus's folder. REPO is a name such as
    your-name/your-dataset. With no CONFIG, the default config is pushed, or for a recipe every
    listed one.

    The same command resumes a push that was stopped.
    """
    url = synthsets.push(
        corpus,
        repo_id,
        _select_configs(corpus, configs, all_configs),
        splits=splits,
        recipe_only=recipe_only,
        wheels=wheels,
        format=format,
        private=private,
        revision=revision,
        out=out,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        max_shard_bytes=parse_size(max_shard_size),
        **corpus_options(corpus, rows, seed, assignments),
    )
    print(url)


@_command("compile")
def compile_kernels(
    corpora: Annotated[list[str] | None, flags.argument("CORPUS")] = None,
) -> None:
    """Compile and cache the kernels now, as when building an image.

    With no CORPUS, every corpus is compiled. The cache is for this machine's kind of CPU.
    """
    from synthsets.jit import caching

    corpus_classes = [builder_class(name) for name in corpora or synthsets.corpora()]
    steps = {corpus_class.NAME: corpus_class.compile_kernels for corpus_class in corpus_classes}
    steps["shuffles and mixtures"] = _compile_shuffle_and_mix
    caching.unsaved.clear()
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        if caching.unsaved:
            raise OSError(
                f"cannot cache the kernel {caching.unsaved[0]}; "
                "set NUMBA_CACHE_DIR to a folder that can be written"
            )
        print(f"{name}: ready after {time.perf_counter() - start:.1f} s", flush=True)


@_command("eval", resumes=True)
def evaluate(
    model: Annotated[str, flags.argument("MODEL")],
    corpora: Annotated[list[str] | None, flags.argument("CORPUS")] = None,
    lengths: Annotated[
        str | None,
        typer.Option(
            metavar="N,N", help="The prompts' lengths, in tokens.", show_default="each corpus's own"
        ),
    ] = None,
    contexts: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, help="Contexts at each length; in the text world, of each task."
        ),
    ] = 8,
    questions: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most questions about each context.")
    ] = 16,
    configs: Annotated[
        list[str] | None,
        typer.Option(
            "--config", metavar="NAME", help="A config, in place of --lengths. May be repeated."
        ),
    ] = None,
    shots: Annotated[int, typer.Option(metavar="N", help="Solved examples in each prompt.")] = 0,
    seed: flags.Seed = None,
    assignments: flags.Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the results to this .csv as they come.")
    ] = None,
    plot: flags.Plot = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A Hub name or a folder.", show_default="the model's"),
    ] = None,
    revision: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model's branch, tag or commit.")
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Such as cpu or cuda:1, or auto for all the GPUs.",
            show_default="a GPU if there is one",
        ),
    ] = None,
    dtype: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="float32, bfloat16, float16, or auto for the model's own.",
            show_default="float32 on a CPU, else auto",
        ),
    ] = None,
    trust_remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Run the code in the model's repo.")
    ] = False,
    beyond_window: Annotated[
        bool, typer.Option("--beyond-window", help="Allow lengths past the model's stated window.")
    ] = False,
) -> None:
    """Measure how a language model's recall changes with the length of its context.

    MODEL is the Hub name or the folder of a causal model. It ranks the choices of each question.
    With no CORPUS, every corpus that has choices and a control is run.

    With --out, the same command resumes a run that was stopped, and another model or length adds
    to the file. The report then covers the whole file.
    """
    from synthsets.cli.evaluation import choose_contexts, default_corpora, grade_contexts
    from synthsets.evaluation import plots
    from synthsets.evaluation.language_models import LanguageModelRun, stated_window
    from synthsets.evaluation.results_file import ResultsFile

    if model in synthsets.corpora() and not Path(model, "config.json").exists():
        raise ValueError(f"{model} is a corpus; name the model first: synthsets eval MODEL CORPUS")
    if any(corpus.isdecimal() for corpus in corpora or []):
        raise ValueError("separate the lengths with commas, as in --lengths 512,2048")
    if configs and (lengths or len(corpora or []) != 1):
        raise ValueError("--config needs exactly one CORPUS, and replaces --lengths")
    chosen_lengths = None if lengths is None else parse_lengths(lengths)
    options_by_corpus = {
        builder_class(corpus).NAME: corpus_options(corpus, None, seed, assignments)
        for corpus in corpora or default_corpora()
    }
    for option, flag in (("rows", "--contexts"), ("tokenizer", "--tokenizer")):
        if any(option in options for options in options_by_corpus.values()):
            raise ValueError(f"set the {option} with {flag}, and not with --set")
    if plot:
        plots.checked_target(plot)
    results = ResultsFile(out.expanduser() if out else None)

    from synthsets.cli.pretrained import Pretrained  # This takes seconds, so it follows the checks.

    pretrained = Pretrained(model, tokenizer, revision, device, dtype, trust_remote_code)
    chosen_contexts = choose_contexts(
        options_by_corpus,
        chosen_lengths,
        window=None if beyond_window else stated_window(pretrained.config),
        are_named=bool(corpora),
        configs=configs or None,
        rows=contexts,
        questions=questions,
        shots=shots,
        tokenizer=pretrained.tokenizer,
    )
    weights = pretrained.load_weights()
    settings = pretrained.settings(weights)
    run = LanguageModelRun(
        weights, pretrained.tokenizer, {"model": pretrained.name}, settings, beyond_window
    )
    try:
        grade_contexts(run, chosen_contexts, results)
    finally:  # After a failure too, the finished rows are saved and shown.
        results.save()
        if result := results.report():
            print(result, flush=True)
    if result and plot:
        result.plot(plot)


@_command()
def lm_eval_path() -> None:
    """Print the folder for lm-evaluation-harness's --include_path."""
    from synthsets.adapters import lm_eval

    print(lm_eval.path())


@_command()
def report(
    paths: Annotated[list[Path], flags.argument("PATH")],
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Tells runs apart in your own CSV. May be repeated."),
    ] = None,
    best: Annotated[
        str | None, typer.Option(metavar="TAG", help="Keep each line's best value of this tag.")
    ] = None,
    plot: flags.Plot = None,
    x: Annotated[
        str | None, typer.Option(metavar="NAME", help="The plot's x axis, such as length or N.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the graded rows in this .csv.")
    ] = None,
) -> None:
    """Print each score with its interval, floor and control, and say what was not measured.

    Each PATH is a log of lm-eval or Inspect, a CSV file, or a folder of those.
    """
    if x and not plot:
        raise ValueError("--x chooses a plot's axis, so give --plot too")
    result = synthsets.report(paths, by or None)
    if best:
        result = result.best(best)
    print(result.to_json() if as_json else result, flush=True)
    if save:
        result.save(save)
    if plot:
        result.plot(plot, x)


@_command()
def card(corpus: flags.Corpus) -> None:
    """Regenerate the top of a corpus's card.

    CORPUS is a corpus's name or folder. This is for its author. The prose of the card is kept.
    """
    from synthsets.loading.card import card_path, corpus_card

    corpus_class = builder_class(corpus)
    path = card_path(corpus_class)
    if is_folder_name(corpus) and not is_installed_folder(corpus, corpus_class):
        raise ValueError(
            f"a card is generated from the installed code, which is in {path.parent} and not in "
            f"{corpus}; first install that folder's package with `pip install -e`"
        )
    path.parent.mkdir(exist_ok=True)
    path.write_text(corpus_card(corpus_class).render(), encoding="utf-8")
    print(path.resolve())
