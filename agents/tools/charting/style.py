"""The look that all charts share."""

WIDTH, HEIGHT = 640, 340
INK, MUTED, FAINT = "#1f2933", "#52606d", "#e4e7eb"
#: Neighbours differ in lightness as well as in hue.
COLOURS = [
    "#2f6fb3",
    "#f0a030",
    "#2a9d8f",
    "#c8453b",
    "#8e6bbf",
    "#8ecae6",
    "#8c5e3c",
    "#e58fb5",
    "#5c7a29",
    "#9aa5b1",
]

CONFIG = {
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "background": "white",
    "padding": 20,
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 17, "color": INK, "offset": 16},
    "axis": {
        "labelFontSize": 12,
        "labelColor": MUTED,
        "labelPadding": 6,
        "labelLimit": 220,
        "labelFlush": False,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "titlePadding": 10,
        "gridColor": FAINT,
        "domainColor": "#9aa5b1",
        "tickColor": "#9aa5b1",
    },
    "legend": {
        "title": None,
        "labelFontSize": 12,
        "labelColor": INK,
        "labelLimit": 260,
        "symbolOpacity": 1,
        "symbolStrokeWidth": 3,
    },
    "range": {"category": COLOURS},
    "mark": {"color": COLOURS[0]},
    "text": {"color": INK, "fontSize": 12},
    "aria": False,
}
