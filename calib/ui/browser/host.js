// Where the views run: on a page that calib serves, or else in a notebook.
export const STANDALONE = Boolean(document.body.dataset.calibPage);
