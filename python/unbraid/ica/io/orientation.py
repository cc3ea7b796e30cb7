"""Refuse a table whose samples are rows: fitted as it is, it would give modules of samples."""

import pandas as pd

from unbraid.delimited import folded
from unbraid.errors import InputError
from unbraid.ica.io.annotation import best_key
from unbraid.ica.io.columns import SAMPLE_ID
from unbraid.ica.io.matrix import Expression
from unbraid.tables import Table
from unbraid.wording import listing

_GENE_LIKE = r"(g|[Gg]ene)[_ ]?\d+|ENS[A-Z]*[GT]\d+(\.\d+)?|b\d{4}|\w+_RS\d+"
_SAMPLE_LIKE = r"(s|[Ss]ample)[_ ]?\d+|[SED]R[RXS]\d+|GSM\d+|.+__.+"


def check_orientation(expression: Expression, samples: Table | None, genes: Table | None) -> None:
    """Believe the gene and sample tables first, then the look of the labels, and last the shape."""
    rows, columns = expression.values.axes
    for table, right, wrong, cause in ((samples, columns, rows, "samples"), (genes, rows, columns, "genes")):
        if table is None:
            continue
        if (matched := best_key(table, right)[1] / len(right)) > 0.5:
            return
        if not matched and best_key(table, wrong)[1] > len(wrong) / 2:
            _refuse(expression, f"the {cause} of {table.name} run along the other side")
    signs = _likeness(rows) - _likeness(columns) if expression.labelled else 0
    if folded(expression.corner) in map(folded, SAMPLE_ID):
        signs -= 1
    if signs < -1:
        _refuse(expression, f"its genes would be {listing(rows[:2])} and its samples {listing(columns[:2])}")
    if signs < 1 and len(columns) > len(rows):
        _refuse(
            expression,
            f"it would have {len(rows):,} genes and {len(columns):,} samples",
            " If it really has more samples than genes, confirm that with a --samples or --genes table.",
        )


def _likeness(labels: pd.Index) -> int:
    """1 for labels that look like genes, -1 for those that look like samples, and otherwise 0."""
    some = labels[:: max(1, len(labels) // 200)]
    return int(some.str.fullmatch(_GENE_LIKE).mean() > 0.8) - int(some.str.fullmatch(_SAMPLE_LIKE).mean() > 0.8)


def _refuse(expression: Expression, evidence: str, otherwise: str = "") -> None:
    raise InputError(
        f"{expression.name} looks transposed: {evidence}. Tables need genes as rows and samples as columns; "
        f"AnnData has them the other way round. Transpose it.{otherwise}"
    )
