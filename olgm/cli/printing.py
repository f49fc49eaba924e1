"""Results as lines of output."""

import json

import click
import msgspec

from olgm.core.result import Result


def plain(text: str) -> str:
    """`text` with control characters spelled out, so that a file name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def plain_lines(text: str) -> str:
    return "\n".join(map(plain, text.split("\n")))


def describe(result: Result) -> str:
    """One line for people."""
    if result.accepted:
        slots = "".join(f"  {name}={value}" for name, value in result.slots.items())
        slots += "".join(
            f"  [{each.slot or 'speech'} from {each.start:.2f} to {each.end:.2f} s]"
            for each in result.wildcards
        )
        return f'accepted  {result.confidence:.2f}  "{result.text}"{slots}'
    closest = f', closest "{result.hypotheses[0].text}"' if result.hypotheses else ""
    closest += "".join(f"  {each.word}: heard {each.heard or 'nothing'}" for each in result.instead)
    return f"rejected  {result.confidence:.2f}  {str(result.reason).replace('_', ' ')}{closest}"


def print_result(result: Result, label: str, as_json: bool, **fields: object) -> None:
    """Print `label` and the verdict for people, or else `fields` and the whole result as JSON."""
    if as_json:
        click.echo(f"{json.dumps(fields)[:-1]}, {_json(result)[1:]}")
    else:
        click.echo(plain(f"{label}  {describe(result)}"))


def _json(result: Result) -> str:
    """In ASCII, which any output can take. Only the slow standard encoder escapes other text."""
    try:
        return msgspec.json.format(msgspec.json.encode(result), indent=0).decode("ascii")
    except UnicodeError:
        return json.dumps(result.to_dict())


def print_error(error: Exception) -> None:
    """Report one input's failure while the others go on."""
    click.echo(f"Error: {plain(str(error))}", err=True)
