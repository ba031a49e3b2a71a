"""The Markdown table. `samples` maps a figure's key and a program's name to its values."""

from statistics import median

from tests.benchmarks.rows import OURS


def table(figures, names, samples):
    titles = {figure.key: figure.title.rpartition(", ")[0].lower() for figure in figures}
    lines = [["Median (least to most)", *names, "Our ratio", "Target", "Met"], ["---"] * (len(names) + 4)]
    for figure in figures:
        cells = [_spread(samples.get((figure.key, name))) for name in names]
        judged = [_judge(figure, target, samples, titles) for target in figure.targets] or [("", "", "")]
        lines.append([figure.title, *cells, *("; ".join(parts) for parts in zip(*judged, strict=True))])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _judge(figure, target, samples, titles):
    """The ratio, the target and whether it is met, as text."""
    if target.figure:
        keys = {titles[target.figure]: (target.figure, OURS)}
    else:
        keys = {peer: (figure.key, peer) for peer in target.peers}
    goal = f"≤ {target.limit:.3g}" + (f"x {'the best peer' if len(keys) > 1 else min(keys)}" if keys else "")
    bases = {name: median(samples[key]) for name, key in keys.items() if key in samples}
    ours = samples.get((figure.key, OURS))
    if not ours or (keys and not bases):
        return "", goal, "not measured"
    if not keys:
        return "", goal, _met(median(ours), target)
    best = min(bases, key=bases.get)
    ratio = median(ours) / bases[best]
    return f"{_number(ratio)}x {best}", f"≤ {target.limit:.3g}x", _met(ratio, target)


def _met(value, target):
    return "yes" if value <= target.limit else "**no**"


def _spread(values):
    if not values:
        return ""
    spread = f" ({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
    return _number(median(values)) + spread


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")
