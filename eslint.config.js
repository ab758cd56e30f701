import js from "@eslint/js";
import globals from "globals";

// These hold the logic that turns a key into a label, so they may not touch the DOM.
const WITHOUT_DOM = ["calib/ui/browser/answering.js", "calib/ui/browser/marks.js"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-lines": ["error", 600],
      "max-params": ["error", 3],
      "no-nested-ternary": "error",
      "no-sequences": ["error", { allowInParentheses: false }],
      "no-unused-expressions": "error",
      "one-var": ["error", "never"],
      "prefer-const": "error",
    },
  },
  {
    files: ["calib/ui/browser/*.js"],
    ignores: WITHOUT_DOM,
    languageOptions: { globals: globals.browser },
  },
  { files: WITHOUT_DOM, languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["tests/**/*.js"], languageOptions: { globals: globals.node } },
];
