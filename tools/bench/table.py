"""The figures with their targets."""

from dataclasses import dataclass, field

# What a second or a byte is in each unit, and how many decimals are shown.
UNITS = {"s": (1, 2), "ms": (1e3, 1), "MB": (1e-6, 0)}


def show(value: float, unit: str) -> str:
    scale, decimals = UNITS[unit]
    return f"{value * scale:,.{decimals}f} {unit}"


@dataclass
class Table:
    rows: list[tuple[str, str, str, str]] = field(default_factory=list)
    missed: int = 0

    def add(self, what: str, value: float, unit: str, limit: float, reason: str = "") -> None:
        """Adds a figure that must not exceed a limit. The reason says where a limit that was measured comes from."""
        self.missed += value > limit
        target = f"{show(limit, unit)}: {reason}" if reason else show(limit, unit)
        self.rows.append((what, show(value, unit), target, "met" if value <= limit else "MISSED"))

    def __str__(self) -> str:
        rows = [("What", "Fathom", "At most", "Target"), *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [" | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
        lines.insert(1, " | ".join("-" * width for width in widths))
        return "\n".join(f"| {line} |" for line in lines)
