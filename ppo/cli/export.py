"""The flags of `ppo export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def export(
    run: Annotated[Path, Argument(help="A run's folder, or a policy's .npz file.")],
    kind: Annotated[str, Option("--format", metavar="keras|savedmodel|tflite|onnx|c")],
    out: Annotated[Path, Option(metavar="PATH", help="The model's file or, for savedmodel, its folder.")],
    checkpoint: Annotated[str | None, Option(metavar="NAME", help="A checkpoint's name, or best.")] = None,
    without_wrappers: Annotated[
        bool, Option("--without-wrappers", help="Give the actions as they went into the run's wrappers.")
    ] = False,
) -> None:
    """Write one self-contained model: raw observation in, the environment's action out."""
    from ppo.tools.export import export

    exported = export(run, kind, out, checkpoint=checkpoint, without_wrappers=without_wrappers)
    files = ", ".join(str(file) for file in exported.files)
    if exported.difference is None:
        comparison = "There is no C compiler here, so it has not been compared with the policy."
    else:
        comparison = (
            f"On {exported.observations} observations its actions are within {exported.difference:.1g} of the policy's."
        )
    print(f"Wrote {files}. {comparison}")
    for note in exported.notes:
        print(note)
