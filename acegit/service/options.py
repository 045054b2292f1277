"""The options of `serve`."""

from dataclasses import dataclass

from acegit.options import RUN, Amount, Count, Options, Switch, Text, option


@dataclass(frozen=True)
class ServeOptions(Options):
    """Where the service listens, what it serves, and its limits."""

    GROUP = RUN

    host: str = option(
        Text("ADDRESS"), "Listen here.", default="127.0.0.1", otherwise="127.0.0.1", main=True
    )
    port: int = option(Count("PORT", most=65_535), "Listen on this port.", default=8700, main=True)
    database: str | None = option(
        Text("URL"),
        "postgresql://... for several instances, or the path of a SQLite file.",
        otherwise="ACEGIT_DATABASE, or a file in .git/acegit",
        main=True,
    )
    rev: str | None = option(
        Text("REV"),
        "The remote's branch or tag to serve.",
        otherwise="its default branch, or HEAD without a remote",
        main=True,
    )
    learn: bool = option(
        Switch(), "Learn from the episodes that have feedback.", default=True, main=True
    )
    daily_tokens: int = option(
        Count("TOKENS"), "The most that learning may spend in a day.", default=500_000, main=True
    )
    backlog: int = option(
        Count(), "When more episodes wait to be learned, keep a random N of them.", default=1000
    )
    keep_days: float = option(
        Amount("DAYS", most=36_500), "Delete an episode after this long.", default=30
    )
    rate: int = option(Count(), "Refuse more than N requests in one second.", default=5000)
    poll: float = option(
        Amount("SECONDS", most=3600), "The time between two fetches from the remote.", default=2.0
    )
