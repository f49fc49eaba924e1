"""olgm export"""

from pathlib import Path

import click

from olgm.acoustic import HUB_NAMES, NEURAL_NAMES, SPHINX_NAMES
from olgm.cli import options
from olgm.cli.outputs import check_outputs
from olgm.files import write_atomically
from olgm.hosts.export import c_header
from olgm.verifier import Verifier

SHIPPED_NAMES = {
    **{name: name for name in ("generic", "ctc", "gmm")},
    **{name: size.name for name, size in NEURAL_NAMES.items()},
    **dict.fromkeys(SPHINX_NAMES, SPHINX_NAMES[-1]),
    **{name: name for name in HUB_NAMES},
}


@click.command("export")
@click.argument("verifier")
@click.option("--output", "-o", metavar="FILE", help="The header to write. [default: stdout]")
@click.option("--name", default="verifier", show_default=True, help="Prefix of the C names.")
@click.option("--neighbours", is_flag=True, help="The host scores each word's neighbours too.")
@options.false_accept
def command(
    verifier: str, output: str | None, name: str, neighbours: bool, false_accept: float | None
) -> None:
    """Write a VERIFIER as a C header, for a decoder that uses olgm.h.

    VERIFIER is a file from olgm fit, or a shipped one: ctc for any CTC model, gmm for Gaussian
    mixtures, generic for any model, or the name of a model that has its own, such as neural.
    """
    check_outputs([output], [verifier])
    model = "" if Path(verifier).is_file() else SHIPPED_NAMES.get(verifier, "")
    loaded = Verifier.default(model) if model else Verifier.load(verifier)
    if false_accept is not None:
        loaded = loaded.at(false_accept=false_accept)
    source = c_header(loaded, name, neighbours=neighbours, model=model)
    if output is None:
        click.echo(source, nl=False)
        return
    with write_atomically(output) as file:
        file.write(source.encode())
