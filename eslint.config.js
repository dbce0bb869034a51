import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      // tsc knows the browser's globals, and reports any other name.
      "no-undef": "off",
      // The guard's patterns match invisible characters one by one, on purpose.
      "no-misleading-character-class": "off",
      "no-control-regex": "off",
      eqeqeq: "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
];
