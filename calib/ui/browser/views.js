// The entry to all the views. `npm run build` bundles it, since anywidget takes a single module.
import { controlsView } from "./controls.js";
import { explorerView } from "./explorer.js";
import { guideView } from "./guide.js";
import { labellerView } from "./labeller.js";
import { connectPage } from "./page.js";
import { pickerView } from "./picker.js";
import { reviewView } from "./review.js";
import { reviveIfDeaf } from "./revival.js";

// Each takes the widget's model and the element to draw in, and gives a function that closes it.
const VIEWS = {
  controls: controlsView,
  explorer: explorerView,
  guide: guideView,
  labeller: labellerView,
  picker: pickerView,
  review: reviewView,
};

// For the page that calib serves.
export function openPage() {
  connectPage(VIEWS);
}

// For anywidget, in a notebook.
export default {
  initialize: ({ model }) => reviveIfDeaf(model),
  render: ({ model, el }) => VIEWS[model.get("view_name")](model, el),
};
