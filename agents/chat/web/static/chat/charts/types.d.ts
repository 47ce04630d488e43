export type Point = [x: string | number | null, y: number | null];

/** What the server sends of a chart: agents/tools/charting/sketches.py. */
export interface Sketch {
  title?: string;
  kind: "bar" | "line" | "area" | "scatter" | "pie";
  scale: "time" | "period" | "number" | "category";
  x_title: string;
  y_title: string;
  series: { name: string; points: Point[] }[];
}
