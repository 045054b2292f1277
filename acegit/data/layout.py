"""The user's options on how to read data."""

from dataclasses import dataclass

from acegit.options import DATA, Amount, Options, Switch, Text, Texts, option


@dataclass(frozen=True)
class Layout(Options):
    """How to read a file whose columns, scale or encoding are not the usual ones."""

    GROUP = DATA

    inputs: tuple[str, ...] = option(
        Texts("NAME"),
        "The column that holds the task. Repeat it to join several.",
        default=(),
        keyword="input_column",
        main=True,
    )
    label: str | None = option(
        Text("NAME"), "The column with the correct answer.", keyword="label_column", main=True
    )
    output: str | None = option(
        Text("NAME"), "The column with what an agent did.", keyword="output_column"
    )
    feedback: str | None = option(
        Text("NAME"), "The column with feedback on that.", keyword="feedback_column"
    )
    score: str | None = option(Text("NAME"), "The column with its score.", keyword="score_column")
    top_score: float = option(
        Amount("N"), "The best score in that column, such as 5 for stars.", default=1.0
    )
    encoding: str | None = option(Text("NAME"), "For data that is not UTF-8, such as cp1252.")
    id: str | None = option(
        Text("NAME"), "The column that names a row in the ledger.", keyword="id_column"
    )
    choices: tuple[str, ...] = option(
        Texts("NAME"),
        "The column with a list of choices. Repeat it if each choice has its own.",
        default=(),
        keyword="choice_column",
    )
    rows: str | None = option(
        Text("PATH"), "The list of rows, in a JSON file that has several.", keyword="rows_at"
    )
    unlabelled: bool = option(
        Switch(),
        "Learn from tasks that have no label, although columns are left out.",
        default=False,
    )
    scope: str | None = option(
        Text("NAME"),
        "The column that names a row's customer. Each customer gets lessons of its own.",
        keyword="scope_column",
    )

    @property
    def identity(self) -> list[object]:
        """Name the layout, for a run's branch. A change here makes unfinished runs start over."""
        columns = [self.inputs, self.label, self.output, self.feedback, self.score]
        newer = [given for given in (self.id, self.choices) if given]
        if self.rows:
            newer.append(("rows", self.rows))
        if self.scope:
            newer.append(("scope", self.scope))
        return [*columns, self.top_score, self.encoding, *newer]
