// Draws how two pictures lie on each other. An `overlay` is what ui/overlay.py gives.

const SVG = "http://www.w3.org/2000/svg";

// The outline of the common part in the picture on one `side`, which has that `shape`.
export function outline(overlay, side, shape) {
  const node = document.createElementNS(SVG, "svg");
  node.setAttribute("viewBox", "0 0 1 1");
  node.setAttribute("preserveAspectRatio", "none");
  node.setAttribute("aria-hidden", "true");
  node.classList.add("calib-outline");
  node.style.setProperty("--shape", shape);
  // A dark line under a light one shows on any picture.
  for (const layer of ["under", "over"]) {
    const polygon = document.createElementNS(SVG, "polygon");
    polygon.setAttribute("points", overlay.outlines[side].join(" "));
    polygon.classList.add(`calib-${layer}`);
    node.append(polygon);
  }
  return node;
}

// The CSS shape that cuts the picture on one `side` down to the common part.
export function commonPart(overlay, side) {
  const corners = overlay.outlines[side].map(([x, y]) => `${100 * x}% ${100 * y}%`);
  return `polygon(${corners.join(", ")})`;
}

// The CSS transform that lays the other picture on the base, when both have this size in pixels.
export function onBase({ warp }, width, height) {
  const [[a, b, c], [d, e, f], [g, h, i]] = warp;
  const columns = [
    [a, (d * height) / width, 0, g / width],
    [(b * width) / height, e, 0, h / height],
    [0, 0, 1, 0],
    [c * width, f * height, 0, i],
  ];
  return `matrix3d(${columns.flat().join(", ")})`;
}
