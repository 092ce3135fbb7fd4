import js from "@eslint/js";
import ts from "typescript-eslint";

const markup = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML|srcdoc)$/";

export default ts.config({
  files: ["**/*.ts", "**/*.tsx"],
  ignores: ["src/api/schema.ts"],
  extends: [js.configs.recommended, ts.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: ["error", "always", { null: "ignore" }],
    "no-restricted-syntax": [
      "error",
      { selector: `:matches(Identifier, JSXIdentifier)[name=${markup}]`, message: "Agent output is hostile." },
    ],
    "@typescript-eslint/no-floating-promises": [
      "error",
      { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
    ],
  },
});
