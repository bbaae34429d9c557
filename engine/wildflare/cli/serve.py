"""Guard an OpenAI-compatible server, and check text over HTTP."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace

from wildflare.cli._arguments import MOST_WORKERS, add_policy, policy_name, whole_number
from wildflare.server.settings import KEY_VARIABLE, UPSTREAM_KEY_VARIABLE, Key, Settings

_USUAL = Settings()


def configure(parser: ArgumentParser) -> None:
    about = f"the model's base URL, whose key may be in {UPSTREAM_KEY_VARIABLE} (default: serve only checks)"
    parser.add_argument("--upstream", metavar="URL", help=about)
    add_policy(parser, with_json=False)
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs a key (default: %(default)s)"
    )
    parser.add_argument(
        "--key",
        action="append",
        default=[],
        type=_key,
        metavar="VARIABLE[=POLICY]",
        help=f"accept the API key in this environment variable, as well as {KEY_VARIABLE}; may be repeated",
    )
    for flag, default, least, most, about in [
        ("--port", 8000, 0, 65535, "0 picks a free one"),
        ("--workers", 1, 1, MOST_WORKERS, "processes"),
        ("--max-requests", _USUAL.max_requests, 1, 10**6, "open at once, in each worker"),
        ("--max-body-bytes", _USUAL.max_body_bytes, 1, 10**10, "in a request"),
        ("--upstream-timeout", _USUAL.upstream_timeout, 1, 10**6, "seconds for which it may be silent"),
        ("--drain", 600, 0, 10**6, "seconds that open requests get at shutdown"),
    ]:
        about += " (default: %(default)s)"
        parser.add_argument(flag, type=whole_number(least, most), default=default, metavar="N", help=about)
    parser.add_argument(
        "--audit-log", metavar="FILE", help="append JSON for each request; - is standard output"
    )
    parser.add_argument(
        "--otel", action="store_true", help="export OpenTelemetry spans, as OTEL_* variables say"
    )
    parser.add_argument("--no-reload", action="store_true", help="ignore changes to the policies' files")
    about = "serve the playground (default: only without keys)"
    parser.add_argument("--playground", action=BooleanOptionalAction, help=about)
    about = "run the workers on Ray Serve, on the cluster at RAY_ADDRESS or else a local one"
    parser.add_argument("--ray", action="store_true", help=about)


def run(args: Namespace) -> int:
    if args.ray:
        from wildflare.cluster.serving import serve
    else:
        from wildflare.server.running import serve

    settings = Settings(
        policy=policy_name(args),
        plugins=args.plugin,
        upstream=args.upstream,
        keys=args.key,
        max_body_bytes=args.max_body_bytes,
        max_requests=args.max_requests,
        upstream_timeout=args.upstream_timeout,
        reload_interval=0 if args.no_reload else _USUAL.reload_interval,
        audit_log=args.audit_log,
        tracing=args.otel,
        playground=args.playground,
    )
    serve(settings, args.host, args.port, args.workers, args.drain)
    return 0


def _key(argument: str) -> Key:
    variable, equals, policy = argument.partition("=")
    if not variable.isidentifier() or (equals and not policy):
        raise ArgumentTypeError("name an environment variable that holds the key, as in SHOP_KEY=shop.yaml")
    return Key(variable, policy or None)
