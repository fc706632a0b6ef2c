"""The `motionbook` command line. Commands import their dependencies lazily, so that `--help` starts quickly."""

import typer

from motionbook.cli import data, gan, grade, primitives, reproduce

__all__ = ["app"]

app = typer.Typer(
    help="Learning from Motion: generate videos with FTGAN, and cluster and classify them by motion primitives.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("download")(data.download_dataset)
app.command("prepare")(data.prepare_dataset)
app.command("train")(gan.train_model)
app.command("revert")(gan.revert_run)
app.command("sample")(gan.sample_clips)
app.command("evaluate")(gan.evaluate_run)
app.command("primitives")(primitives.discover_primitives)
app.command("recognise")(primitives.recognise_videos)
app.command("reproduce")(reproduce.reproduce_table)
app.command("tally")(reproduce.tally_votes)
app.command("grade")(grade.grade_submissions)
