"""Download the models that a policy names, so that it can run offline."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from wildflare.cli._arguments import add_policy, load_guard, print_json
from wildflare.cli._display import say
from wildflare.llm import LLMOptions
from wildflare.plugin import PluginOptions
from wildflare.policy import Policy
from wildflare.policy.validation import schema_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="hub names to fetch in place of the policy's"
    )
    add_policy(parser)


def run(args: Namespace) -> int:
    from wildflare.models.folder import ModelFolder

    names = dict.fromkeys(args.models or _models_of(load_guard(args).policy))
    pulled = [{"model": name, "path": str(ModelFolder(name).graph.parent)} for name in names]
    if args.json:
        print_json(pulled)
        return 0
    for model in pulled:
        say(("ready", "green"), f"  {model['model']}  ", (model["path"], "dim"))
    if not pulled:
        say("This policy needs no download.")
    return 0


def _models_of(policy: Policy) -> Iterator[str]:
    for options in (policy.llm, *(rule.plugin.options for rule in policy.active_rules)):
        yield from _models_in(options)


def _models_in(options: object) -> Iterator[str]:
    """The value of every option that is typed `ModelName`, and each local `llm`."""
    if isinstance(options, LLMOptions):
        if options.model and not options.base_url:
            yield options.model
    elif isinstance(options, PluginOptions):
        values = options.model_dump(by_alias=True)
        for name, schema in schema_of(type(options))["properties"].items():
            formats = {choice.get("format") for choice in (schema, *schema.get("anyOf", ()))}
            if "model" in formats and values[name]:
                yield values[name]
        for _, nested in options:
            yield from _models_in(nested)
