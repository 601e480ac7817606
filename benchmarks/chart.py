"""The README's charts."""

OURS, OTHERS = "#2a7d4f", "#b4bcc2"
_PANELS_IN_ROW = 5
_NO_METADATA = {"Date": None, "Creator": None}


def _figure(width, height):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams.update({"font.size": 9, "svg.hashsalt": "spinney"})
    return Figure(figsize=(width, height), layout="constrained")


def draw_chart(seconds_by_workload, path, title):
    """One panel of fit times for each workload."""
    rows = -(-len(seconds_by_workload) // _PANELS_IN_ROW)
    figure = _figure(8.4, 0.4 + 1.4 * rows)
    panels = figure.subplots(rows, _PANELS_IN_ROW, sharey=True).flatten()
    for panel in panels:
        panel.set_xticks([])
        panel.tick_params(left=False)
        panel.spines[:].set_visible(False)
    for panel, (name, seconds) in zip(panels, seconds_by_workload.items(), strict=False):
        colours = [OURS, *[OTHERS] * (len(seconds) - 1)]
        bars = panel.barh(list(seconds), list(seconds.values()), color=colours, height=0.7)
        panel.bar_label(bars, fmt="{:.3g}", padding=3)
        panel.set_xlim(0, max(seconds.values()) * 1.25)
        panel.set_title(name, loc="left", fontsize=9, fontweight="bold")
    panels[0].invert_yaxis()
    figure.suptitle(f"{title} (shorter is better)", fontsize=10)
    figure.savefig(path, metadata=_NO_METADATA)


def draw_loss_against_time(points, path, reference, tables):
    """`points` has each library's seconds and its loss over the `reference`'s, ours first."""
    figure = _figure(6.4, 3.6)
    axes = figure.subplots()
    axes.axhline(1, color=OTHERS, linewidth=0.8, linestyle=":", zorder=0)
    for at, (name, point) in enumerate(points.items()):
        axes.scatter(*point, s=60, color=OTHERS if at else OURS)
        weight = "normal" if at else "bold"
        axes.annotate(name, point, (0, 8), textcoords="offset points", ha="center", weight=weight)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel="Seconds to fit", ylabel=f"Test loss over {reference}'s")
    axes.set_title(f"Default settings on {tables} tables (lower is better)", fontsize=10)
    figure.savefig(path, metadata=_NO_METADATA)
