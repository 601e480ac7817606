"""A polars frame that hides none of its columns in print."""

import shutil

import polars as pl

_MOST_ROWS, _LONGEST_TEXT = 1000, 1000


def _showing_all() -> pl.Config:
    return pl.Config(
        tbl_cols=-1, tbl_rows=_MOST_ROWS, tbl_width_chars=-1, fmt_str_lengths=_LONGEST_TEXT
    )


class WholeFrame(pl.DataFrame):
    """Columns that the terminal has no room for go on in another block, beside the first column."""

    def __str__(self) -> str:
        room, plain = shutil.get_terminal_size((100, 24)).columns, pl.DataFrame(self)
        blocks = [self.columns[:2]]
        with _showing_all(), pl.Config(tbl_hide_dataframe_shape=True):
            for name in self.columns[2:]:
                if len(str(plain[[*blocks[-1], name]]).partition("\n")[0]) > room:
                    blocks.append(self.columns[:1])
                blocks[-1].append(name)
            return "\n".join([f"shape: {self.shape}", *(str(plain[names]) for names in blocks)])

    def _repr_html_(self, *, _from_series: bool = False) -> str:
        with _showing_all():
            return super()._repr_html_(_from_series=_from_series)
