"""The README's chart: one panel of fit times for each workload."""

OURS, OTHERS = "#2a7d4f", "#b4bcc2"


def draw_chart(seconds_by_workload, path, title):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams.update({"font.size": 9, "svg.hashsalt": "spinney"})
    figure = Figure(figsize=(8.4, 3.5), layout="constrained")
    panels = figure.subplots(2, 3, sharey=True).flatten()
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
    figure.savefig(path, metadata={"Date": None, "Creator": None})
